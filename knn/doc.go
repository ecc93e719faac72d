// Package knn finds exact nearest neighbours and votes among them.
//
// [Rows] holds points, a [Space] says how far apart they are, an [Index] searches them, and a [Ballot] turns the neighbours'
// labels into an answer. A [Scanner] searches rows that are seen too seldom to deserve an index. The binary form of Rows is stable.
//
// [Space.Distance] defines every distance, as a float64 sum in one fixed order and without fused multiply-adds. A search
// returns those very bits on every CPU, whatever the batch size or the number of cores. Faster arithmetic only rules rows out.
//
// # Engines
//
// An index builds the engines that might suit its rows, tries a dozen queries on each, and keeps the one that does least
// work. It builds an engine only once the queries so far would have paid for it, so an early search can be slower than a later
// one. An index of 32,768 rows or more builds its first at once. All engines give the same answers.
//
//   - The sketch suits most data. It scans a copy of the rows at one byte a column, six queries by 64 rows at a time, and
//     measures the rows that it cannot rule out.
//   - The projected sketch suits wide, correlated rows, and is tried after some hundreds of queries. It scans only the
//     directions in which the rows vary most: a sixth as many as there are columns, and at most 192.
//   - The kd-tree suits few columns, or neighbours that are closer than a byte can tell. It prunes cells by their distance
//     from the query.
//   - The box tree suits up to 8 columns and 16 MiB, on amd64, and is built after many queries. It takes 64 queries down
//     together, and tests 16 boxes at a time.
//   - The exhaustive search measures every row. It serves the first queries of a small index, and rows that no other engine
//     helps with. A sketch takes at most 8,192 numbers and as many categories.
//
// # Why a sketch loses no neighbour
//
// The sketch scales each row x by s, clamps it to a grid of 256 levels and rounds it to x'. Clamping moves no two points apart,
// and rounding moves x by a length e(x) that is measured. So for a query q,
//
//	|x' - q'| <= s*|x - q| + e(x) + e(q).
//
// Once k rows are known within r of q, any row with |x' - q'| > s*r + max e + e(q) is ruled out. The left side is exact integer
// arithmetic. Cosine is the Euclidean distance between unit vectors, and Manhattan uses its own norm. A projection multiplies x'
// by a matrix of whole numbers whose norm is bounded, so badly chosen directions cost only time.
//
// Any grid gives exact answers. These measures keep it quick on awkward data:
//
//   - The grid spans the bulk of a sample, and outliers are clamped.
//   - Columns are measured from their medians, so that a huge offset costs no precision.
//   - A column that is far wider than the rest becomes several shrunken copies, so that the levels can be finer.
//   - Each column's median lies on a level, and with it most of a sparse or one-hot column.
//   - A byte of each category's hash is compared in the same scan. A collision only weakens the bound.
//   - Of a mass of equal rows only the first is scanned, and its copies follow it into the answer.
//
// For a query far outside the data the bound rules out little, and the search falls back to measuring every row.
//
// # Memory
//
// Rows are held once, as bytes, float32 or float64, whichever is the narrowest that loses nothing. An engine adds to that:
//
//   - A sketch takes 4 bytes a row and 1 a column, or up to 1.25 a column where some are uneven. At 64 columns that is 27% of
//     float32 rows. A sketch of over 16 MiB is kept only if it is at most half the size of the rows. Otherwise, as with rows of
//     bytes, each batch of queries packs it anew, a block at a time.
//   - A kd-tree takes about 6 bytes a row: 70% of float32 rows at 2 columns, and under half from 3.
//   - A box tree takes a copy in float64 and about 4 bytes a row, which is up to four times the float32 rows of a small table.
//
// # Kernels
//
// The inner loops come in AVX2, AVX-512 VNNI and NEON, chosen at run time, and each has a twin in plain Go. The build tag purego
// leaves the assembly out, and 'go generate ./knn/...' writes it anew from internal/asm. The tests hold every engine, on every set
// of kernels that the CPU can run, to the definition. For arm64 they have run only under emulation.
//
// Measurements are in docs/results/search.md.
package knn
