// Package vault searches for nearest neighbours among rows that are kept, encrypted, in a store that is not trusted.
//
// [Build] divides the rows into blocks of one size and puts them in a directory or an S3 bucket. A client that has the
// key picks a few blocks for each query from an encrypted map, fetches them and ranks their rows itself. Anyone who has
// the key can read and change everything.
//
// Every later release opens the vaults that this one writes. [github.com/hushknn/hushknn/vault/format] specifies
// them, with the writers' protocol and the client's state.
//
// # How many blocks a query reads
//
// The default partition, k-means, makes about 4√n blocks of one size, or fewer if they would be too small to be worth a
// request. Each holds the rows nearest to its centre, and fills 22% more places with copies of rows from nearby blocks.
// A query reads the blocks whose centres are nearest. [LSH] instead sorts the rows by a locality-sensitive code, and cuts
// them into blocks as long as the commonest code's run, or 128 rows.
//
// Either way, a build then queries the blocks with up to 1,000 rows that had no part in placing the centres. The fewest
// blocks that reach the recall for them, at k = 10, 30 and 100, are what every query reads first. That is too few for a
// query unlike the rows, among repeated rows, or where rows were deleted or filtered out. So each query goes on until its
// own evidence says that the next blocks are unlikely to hold one of its k nearest. If it would read a quarter of the
// blocks, or an eighth in a small vault, it reads them all and is exact.
//
// Recall is a mean over queries, and that rule is an estimate, not a bound; [SearchOptions].Exact gives the truth to
// compare with. Every distance is exact, and an answer does not depend on the other queries in its batch.
//
// Fewer than 5,000 rows are not partitioned, and are read whole. Each addition makes a segment of its own, which every
// query also reads from, until a later addition or a compaction merges it.
//
// # What the store learns
//
// The store sees how many objects there are, their padded sizes, and when each is written, read or removed. That shows
// roughly how many rows there are, how large each image is and how well the text compresses. It sees no vector, cell,
// label, id, file name, centre, column name, query or answer.
//
// It can withhold data, but it cannot change an answer unnoticed, nor show a client an older version than that client has
// seen. A client with no state believes the first version that it is shown, and none can tell that a version which it has
// never seen is being withheld.
//
// # The local copy
//
// Which objects a query reads would show which queries are alike. So the client of a bucket, or of a directory on a
// network mount, reads from a local copy, which is still encrypted. It fills the copy by these rules, for each of three
// kinds of object: blocks, pages of cells and original images.
//
//   - While the copy lacks at most 64 MiB of a kind, the next query fetches it all. So a small vault is read whole.
//   - Otherwise a read that finds something missing fetches at least 16 MiB, and at least twice as many objects as it
//     wants, or all that is left if at most 64 MiB would remain. It takes equally many of each size from each segment, as
//     far as they last, chooses the padding at random, and asks in random order.
//   - No object is fetched twice, unless its request fails, its file in the copy is lost, or [Vault.Verify] reads it.
//   - A fetch that fails or is interrupted is finished before any query reads from the copy, so withholding an object
//     does not show whether it was wanted. One object lost from the store thus stops all queries until it is restored.
//
// To a store that does not know what is under each name, the names in a fetch are a uniformly random choice among the
// unfetched ones of each size and segment. A filter, a deletion and a replacement read every page of cells, whichever rows
// they are for, and an export and [Vault.Rows] read all the rows.
//
// The copy is a folder in [Config].State, and grows to the size of the store. What a client writes goes into its own copy,
// and processes that share a state share the copy. A query fails if the copy cannot be written. Deleted rows leave a copy
// when its client next opens or refreshes the vault after a compaction. To erase them from a client that will not do so,
// delete the folder.
//
// # What still shows
//
//   - When a fetch happens: a query wanted something that the copy lacked. Queries that stay in one place soon stop
//     fetching, and those that roam go on.
//   - How many fetches there are, and how large: roughly how much was wanted, as by a large or spread batch, a large k, a
//     hard query, a narrow filter or an exact search.
//   - Which kind is fetched: that cells or images were read.
//   - The fetches of several copies, including one that was deleted and begun again: objects that all of them fetch early
//     are probably wanted.
//   - What the store knows from elsewhere: an object that it can recognise, such as an image by when it was added, is more
//     likely wanted if it is fetched, and was not if it is not. A reader with no copy shows it which blocks adjoin.
//   - A repair: if files in the copy are damaged, the query that fetches them again wanted one of them.
//
// [Vault.Sync] fetches the rest, in random order, and so ends all of this until the vault changes. The store then sees
// only each look for a new version.
//
// # Limits
//
// A search returns at most 10,000 rows for a query, and an id has at most 4,096 bytes. A vault takes 2³¹−1 rows in its
// life, and in S3 it may have 16 million objects. An LSH code has at most 128 bits and an LSH block 256 MiB, and there are
// at most 64 divisions.
//
// Rows too many for memory wait in TMPDIR, encrypted under a key that is never stored, in a file that is unlinked at once.
// Allow 3.5 times their size, and as much again as each further division takes.
package vault
