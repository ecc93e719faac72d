// Package format specifies how a vault is stored, in enough detail to write another reader or writer. It has no code.
//
// This is format 2. Every later release reads it, and format 1; vault/testdata holds vaults of both that the tests open.
// A release refuses a later format, and says to upgrade. Integers are little-endian, JSON is UTF-8, and a reader ignores
// JSON members that it does not know.
//
// # Files in the store
//
//	manifests/0000000001   One for each version, numbered in ten digits. It is created only if absent, and never
//	                       removed. Only a change of key overwrites one. The highest number is the newest version.
//	objects/HASH           Everything else of the vault. HASH is the SHA-256 of the file, in hexadecimal. Never changed.
//	writers/...            Empty files of the writes in progress.
//	README                 A fixed sentence. A build creates it twice, a second apart in S3, to prove that the store
//	                       refuses the second.
//	lock, .pending         In a directory only: the lock that a commit holds, and its manifest before the rename.
//
// The files form a tree:
//
//	manifest ─┬─ settings
//	          ├─ deleted serials, retired objects, history
//	          └─ an index for each segment ─┬─ map
//	                                        ├─ blocks
//	                                        └─ entry pages ─── parts of original files
//
// A row's serial is the number of rows added before it, deleted ones included. A segment holds rows that were added, or
// compacted, together. Its objects count serials from its base, and it ends where the next segment begins.
//
// # Sealing
//
// A sealed message is a random 12-byte nonce and then the AES-256-GCM encryption, with its 16-byte tag, of a 32-bit
// length, the message, and zeros.
//
// Its size is at least 4,096 bytes and is 4, 5, 6 or 7 times a power of two. The exception is the blocks of a partitioned
// segment, which take the size of the longest, rounded up to a multiple of 256. All the blocks of a segment, or of each of
// its divisions, are of one size. No object is larger than 1 GiB, and no manifest than 1 MiB.
//
// Each object is sealed under a random key of its own, with no associated data. Its parent holds a reference to it: the
// 32-byte hash, the 32-byte key and the 32-bit size, in standard base64 without padding. A reader checks the size and the
// tag. As no key seals two messages, that alone detects a swap.
//
// # The key file
//
// It is text with exactly one "hushknn-vault-key-1:" followed by 64 hexadecimal digits, the secret. The rest is comment.
// A file that starts with a byte order mark may be UTF-16.
//
// # A manifest
//
//	14 bytes   "hushknn vault" and a line feed
//	 2         the format, 2
//	16         the vault's random ID
//	 4         the first version under the present key
//	any        sealed JSON, with the 36 bytes above as associated data
//	32         the SHA-256 of all that precedes it: the manifest's hash
//
// The key is 32 bytes of HKDF-SHA-256 of the secret, with the ID as salt and "hushknn vault manifest 1" as info. The hash
// at the end authenticates nothing: it tells a damaged file from a wrong key. The JSON has these members:
//
//	version    from 1; it must match the file's name
//	parent     the hash of the version before, in hexadecimal
//	settings   a reference
//	segments   a list of base, rows (deleted ones included) and index, a reference; by rising base
//	deleted    if present, a reference to rising 32-bit serials, counted from the vault's first row
//	retired    if present, a reference to the 32-byte hashes of objects that are not needed and may still be in the store
//	history    after a change of key, a reference to the JSON that "A change of key" describes
//	next       the serial of the next row, at most 2³¹−1
//	checked    if true, no column that varies has deviation 0 or is listed in empty; always so in format 2
//
// # Settings
//
// They are JSON, with these members:
//
//	schema       what a row is; see below
//	metric       euclidean, manhattan or cosine
//	scaling      none; or standard, under which a number x counts as (x − mean) / deviation, or as 0 if the deviation is 0
//	recall       as given to the build, or 0 under the paper's look-up
//	lsh          if present: functions, bits, divisions and paper_lookup
//	named        whether rows have ids
//	id_column    the column that holds them
//	header       the names of the entries' cells
//	no_header    whether the source lacked those names
//	decimal      the cells' decimal mark
//	element      the type of number in the vector files, such as float32
//	empty        the columns of a table that are left out only for want of values. If it is absent or null, they are
//	             the unused columns that no row of version 1 has a value in.
//	empty_rows   if present, the runs of rows that had only empty cells: count of them stood before a serial, which is
//	             the member before. Only an export uses it.
//
// The schema has either columns or dimensions. A member of it, or of a column, is left out if it is zero or empty.
//
//	label        the label's column
//	regress      whether the label is a quantity
//	classes      otherwise its classes, in their order of arrival; there is at least one
//	person       the column that identifies a person
//	columns      a table's features, each with name, kind (number, date, category or boolean), mean, deviation,
//	             magnitude and values
//	dimensions   the length of a vector
//	means, deviations, magnitude
//	             the figures of a vector's numbers
//	no_means     whether a missing number has no mean to stand in for it
//	images       how an image becomes a vector: features, version and any model
//
// # An index
//
// It is JSON, with these members:
//
//	blocks       a list of references, of which there is at least one
//	map          a reference; absent if every query reads every block
//	pages        a list of first, a serial, and ref; by rising first
//	file_bytes   the size in the store of the original files; 0 if absent
//	unlabelled   how many rows lack a label; 0 if absent
//
// # A block
//
// Its n rows are in the order of their serials. A row may be in several blocks.
//
//	2 bytes   flags: 1 if there are labels, 2 if there are ids
//	8         the length of the next field
//	any       the rows, as below
//	4n        serials
//	8n        labels, if any, as float64: an index into the schema's classes, or a quantity, or NaN for none
//	4n        the lengths of the ids, if any
//	any       the ids, one after another
//
// An id is left empty, and must be read from the row's entry, if it has over 48 bytes and more bytes than a row has
// numbers and categories. Rows have this form:
//
//	1 byte    1
//	1         the size of a number: 1 for uint8, 4 for float32, 8 for float64
//	4, 4, 4   how many numbers a row has, how many categories, and how many rows there are
//	any       all the numbers, row by row and unscaled
//	any       all the categories, row by row, as 64-bit codes
//
// A row's numbers, and its categories, are in the order of the schema's columns. A date is a number of days since 1970,
// and a missing number is stored as its column's mean. A category's code is the XXH64, with seed 0, of the canonical
// spelling that table/internal/cell.Canonical gives it, or 0 if it is missing.
//
// # A map
//
// It is a line of JSON and then, for k-means, one centre for each block, in the form of rows.
//
//	cover       the first so many blocks hold every row between them
//	steps       a list of k, blocks and recall, by rising k: a query for up to k rows reads so many blocks at first,
//	            and that found such a share of them; 0 blocks means the paper's look-up
//	held_out    how many rows that was measured on
//	divisions   for LSH, a list of bits, hashes and ranges; the blocks of one division follow those of the last
//
// A hash has a direction, an origin and a width. Its value for a row's scaled numbers x (of length 1, under cosine) is
// ⌊(direction·x − origin) / width⌋, clamped to so many bits. A row's code is the first bit of every hash, then the second
// of every hash, and so on, most significant first, padded with zeros to 16 bytes. Each block has a range, low to high:
// the codes, in hexadecimal, whose rows it holds in full.
//
// # An entry page
//
// It is one Zstandard frame, of about 1 MiB of entries. There is an entry for each row, in order. Numbers are unsigned
// varints, and a text is its length and its bytes.
//
//	number          its serial less that of the entry before, or less the page's first
//	text            its id, or nothing
//	number, texts   its cells, as they were read, in the order of header; any that are absent at the end are empty
//	number, texts   references to the parts of its original file
//
// A part is an object with up to 8 MiB of the file, unchanged. The file's name is the row's id.
//
// # Writing
//
// A writer uploads objects and then creates the next manifest, only if that is absent: with "If-None-Match: *" in S3, and
// in a directory by a rename under the lock, after syncing every object. If the number is taken, it applies its change to
// the newest version, with the objects that it has. Serials never change, so deletions carry over to a merged segment.
//
// It believes that the number is another's only once it has recorded a version whose parents show that. If it cannot, as
// after a change of key, it stops, keeps its objects, and says that the change may or may not have been made.
//
// A writer that changes a column's figures, appends a column to the schema or removes a class replaces all the segments in
// the same manifest: maps depend on the scaling, and blocks hold the means that fill gaps and the indexes of classes.
// Writers that it overtakes make their segments again, as do those whose new classes or cells have lost their places to
// another's.
//
// Each writer has a random ID of 26 characters, and keeps these files in writers/:
//
//	ID            A marker, created once, before the first upload. A writer commits only if it lists its marker after
//	              reading the version that it follows. Otherwise it starts again under another ID.
//	ID.beat-N     A sign of life. A writer with no new one for 5 s in a directory, or 30 s in S3, is taken for dead.
//	ID.commit-N   A ticket, taken after two failed attempts. Nobody commits while a live writer has a lower ticket, or
//	              has one when they have none. Between equal tickets the lower ID goes first.
//	ID.merge-N    The same for compactions, merges and changes of key, which take it first.
//
// A commit that replaces segments lists as retired the objects that it drops, and what is left of the last such list. Its
// writer then removes them. It adds other unneeded objects only if every marker that it found after listing them has since
// gone; a compaction removes the markers of the dead. This needs a store whose listings show every finished write.
//
// # A change of key
//
// One commit, under the new key, names a fresh copy of every object and retires all the others. Its writer then overwrites
// each earlier manifest with "This version was erased when the vault got a new key." and a line feed, the latest last, and
// removes the retired objects.
//
// The history stands in for the erased manifests. It is JSON, with two lists of hexadecimal texts:
//
//	hashes   of the versions before the first under the present key, from version 1
//	keys     a check of each earlier key, derived as the manifest's key is but with "hushknn vault key check 1"
//
// # Format 1
//
// A manifest's header lacks the first version, and so has 32 bytes. There is no retired, history, empty_rows or writers/,
// and every id is in its blocks. Reading leaves a vault in format 1. The first write starts with a commit that moves it to
// format 2, and that looks for ignored columns which vary, unless checked is set. That commit starts from nothing if it is
// overtaken.
//
// # The client's state
//
// The state is a directory, KEY.state by default, and holds no secret.
//
//	vault-ID.json     the vault, and the version and hash of the newest manifest seen
//	store-HASH.json   the vault seen at one location, and HASH again as location, which the first release did not write
//	copy-HASH/        the local copy of that store's objects, each under its name in the store
//	writes-ID/        the records by which 'vault serve' knows a repeated write
//	lock              held while one of the JSON files is replaced
//
// ID is the vault's, in hexadecimal, and both JSON files have "format": 1. HASH is the first 16 bytes, in hexadecimal, of
// the SHA-256 of the store's location. That is a directory's absolute path, or "s3://BUCKET/FOLDER", followed for a server
// other than Amazon's by " at " and the endpoint's host and path.
//
// A client refuses a store whose vault is not the one seen there, whose newest version is older than the one seen, or
// whose chain of parents, continued by the history, does not pass through the hash seen. After a change of key, the new
// key's state takes over the version seen, the records and the local copy from the old key's.
package format
