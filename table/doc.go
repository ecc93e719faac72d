// Package table turns files and databases into rows that fit a schema.
//
// [Infer] works out a [Schema] from the data, and [Publish] makes of it one that other parties may see. [Load] and [Open]
// read data against a schema that is already agreed. All of them use one reader, so the rules below hold everywhere.
//
// Where a cell can be read in two ways, the reader refuses it rather than guess. The error names its file, line and column,
// and the option that would settle it, such as Source.Decimal. The commands print their flag in the option's place.
//
// # Formats
//
// A file is recognised by its first bytes, except for .fvecs, .bvecs and .ivecs, and may be gzipped. Other formats, such as
// those of SAS, SPSS, Stata and R, are refused by name. A caller that holds the rows gives [Records], [Memory] or a [Matrix].
//
// Delimited text may use commas, semicolons, tabs, pipes or runs of spaces, and any line ending. It is UTF-8, or UTF-16 with
// a byte-order mark. The reader passes over titles above the header, blank rows, rows of nothing but delimiters, R's row
// names, and a remark beside the table. It refuses a second header, a line of types or units, and a line of totals, which
// has a word such as Total and the sums of the rows above it. A header alone is a table with no rows.
//
// In xlsx, a number is read as it is stored, not as it is rounded for display. A formula gives its saved result, and is
// refused if it has none. Each cell's own format says whether it is a date, a time or a code padded with zeros. A cell that
// is merged down several rows counts for each. Of several sheets, the one whose header has the expected columns is read.
//
// Parquet's and PostgreSQL's columns are read as their declared types, so numbers that are stored as text are categories.
// A time of day, a duration or an interval is a number of seconds. In Parquet, a struct's members are named struct.member,
// and the first column of lists of floats is taken for vectors. Other lists, maps, variants, BSON and geometries are left
// out, and encrypted or LZO files are refused. In PostgreSQL, money is a number, and one column of real[], double
// precision[], numeric[] or pgvector is taken for vectors. [Source.Fetch] says how the database is reached.
//
// Vectors also come as .npy (floats or integers, a row a vector), .fvecs, .bvecs or .ivecs, or as one column of text such as
// [0.1, 0.2, 0.3]. Beside a column of vectors, the others supply only labels, identifiers and people; Hints.Ignore on it
// reads the rest as a table. A vector has no missing values. Labels for base.npy stand beside it, in the same order, in one of:
//
//	base.labels.txt  one label a line, with no header
//	base.labels.npy  a one-dimensional array of numbers or strings
//	base.labels.csv  a table, from which the label, the identifier and the person are picked by name
//
// # Folders of images
//
// A folder of images, or one image, is read as vectors: see package [imaging]. An image's identifier is its path within the
// folder. Files that are no images are skipped and counted, as are hidden files and folders, Thumbs.db and __MACOSX. Links are
// followed, except to a directory that would be listed twice or that holds the folder. A damaged image is an error, which also
// names up to nine more among the next 500. The first of these rules that fits gives the labels:
//
//  1. A labels.csv at the top. One column names the images, by path or, if that is unique, by file name with or without its
//     extension. The label is the column that Hints.Label names, the only other column, or the one called label or class. An
//     image that the file omits has no label. A column may identify a person. That is the label only if nothing else can
//     be: with just file and patient_id, the sub-folders give the labels.
//  2. The sub-folders: cat/2024/a.jpg is a cat. If the top holds only train, test, val and their like, the level below counts.
//  3. If some images lie outside every sub-folder, there are no labels. If a label is required, those images are skipped.
//
// # Cells
//
// Names, categories and labels match under [Fold]. Columns may come in any order, and those that the schema does not name are
// passed over. Two columns that differ only by case, as CO and Co do, must be spelt exactly.
//
// A number may have a decimal point or comma, thousands grouped as 2,150,000 or 21,50,000, an exponent, or a minus written as
// −5, 5- or (5). The first 40 rows decide the decimal mark. If they leave it open, it is a comma between semicolons and a
// point elsewhere. A number such as 1.234, which suits either mark, is refused until Source.Decimal settles it:
//
//   - if the mark is open, and the number would have thousands under the assumed one, as 1.234 would between semicolons;
//   - if the mark is open, and the column's values run to thousands, or [Infer] finds the other mark in another source;
//   - if any row of its column has a number that suits only the other mark. Where the mark is open, any column counts.
//
// A time of day or a duration, such as 9:30, 09:30:00 or 9:30 PM, is a number of seconds. Two parts are hours and minutes.
// Unless Source.Decimal is set, delimited text may not mix, in one column, times with plain numbers other than 0, or 59:30
// with 1:02:03.
//
// A date is written like 2024-01-31, 2024/1/31, 31 Jan 2024, 31JAN2024, 31.01.2024 or 1/31/2024, with a year of four digits.
// It may have a time, which is in UTC unless it has an offset. The first 40 rows decide the order of day and month, and a
// later date that contradicts them is refused. If they leave it open, 01/02/2024 is refused until Source.Dates settles it.
// A spreadsheet's serial dates, such as 45306, are numbers. They are refused where the schema or another source has dates.
//
// These cells are missing: an empty one, ?, NA, N/A, <NA>, NaN, NaT, null, \N, SAS's and Stata's . and .a to .z, a
// spreadsheet's errors such as #N/A and #DIV/0!, and the codes in Source.Missing. A missing number takes the schema's mean,
// and a missing category is a category of its own. [Report] counts the cells that were filled and the rows that were skipped.
//
// A label must be UTF-8. Numeric labels match by value, and a final full stop does not count. Sources that have both 01 and 1
// are refused until Hints.Categories or Hints.Numbers names the label. None is a label. NA is one only if the schema lists
// it, which [Infer] does when the other labels are codes of two capital letters, as countries are.
//
// # Limits
//
// A source may have 65,536 columns, dimensions or classes. A cell may have 1 MiB, and a row of text 16 MiB. A number must lie
// within ±[MaxMagnitude], and an integer in .npy below ±2⁵³, so that none is rounded. Gzip, xlsx and Parquet may unpack to 200
// times the file's size, or to 256 MiB if that is more; Parquet's values count in full, however they are coded.
//
// A [Reader] and [InferSchema] take bounded memory, except that they hold all of an xlsx file, of a column-major .npy, and of
// Parquet that is gzipped or comes from a pipe.
//
// # Adding a format
//
// Write a package beneath internal/format whose Open returns a format.Table, and add a case for it in open.go. The table
// describes its source once, and then returns blocks of rows. Leave the costly part of parsing to the blocks, since the
// reader runs them on every core. What a cell means is the business of internal/cell, whatever its format.
package table
