// Package groups turns a site's rows into averages of several people, and keeps them safe as the rows change.
//
// The border between two classes lies halfway between two rows, so an asker who bisects with enough queries can rebuild
// whatever a site searches, from class answers alone. No useful budget prevents that. So a site splits each class into
// disjoint groups of near people, and serves each group's mean as one row.
//
// # What an average is
//
// People weigh equally, however many rows each has. Where rows name no person, each row is one. A person counts in one
// class: that of most of their rows, and after that for as long as they have a row of it. A class with too few people is
// withheld. A slave groups only its own rows, so all of a person's must be on one slave.
//
// Numbers are averaged in the data's own units, and scaled afterwards. A category becomes the share of each value, which is
// the mean of its one-hot codings. A regression's label is averaged too, and counts in who is near whom. A cell that too
// few of the people have is served as missing.
//
// # The invariant
//
// Grouping afresh after each change would let the difference between two averages give a row away. So assume that an asker
// holds every average that the site has ever served. With groups of n people, the package keeps this invariant:
//
//	In any column, a linear combination of those averages is either zero, or involves at least n people.
//
// In particular no person's cell can be solved for. If n was ever lower, the lower n holds for what was served then.
//
// A witness for a new average is a way to change some people's values that would alter it, and leave every earlier
// average as it was. Any combination that uses the new average would then be altered too, so it must involve one of
// the witness's people. If the average has n witnesses that share nobody, every such combination involves n people.
// There are two kinds of witness:
//
//  1. A value that no average has held. Change it.
//  2. Two people who have been in exactly the same averages, of whom only one is in the new one. Add something to all
//     the values of the one, and take it from those of the other. People with the same past are called a cohort.
//
// A cell is served, or updated, only when it has n such witnesses. Two other steps make no new combination possible:
// serving the very same average again, and merging whole groups.
//
// # When rows change
//
//   - New people wait until n of their class have come.
//   - A changed cell is taken up once n of the group have new values in that column. Until then the average holds the old
//     value or, if the cell was blanked, lacks that column.
//   - Values are not new if a column has only been rounded, or has otherwise moved but slightly (rounding.go).
//   - Nor are they if it has been renamed. A group that had a change in it lacks it until it has new values (renaming.go).
//   - An erased row or a changed class withdraws its average at once. Each of the other members is then a witness, paired
//     with the erased person, and can join those of other withdrawn averages, or new people. People who are no witness join
//     any new group as extra members.
//   - If the row is put back before the others have moved on, the old average is served again.
//   - A higher n merges whole groups. A lower one applies to new groups.
//   - Another order of the rows, other pseudonyms and other columns leave the groups as they are.
//
// Where a person has several rows, a change to over a quarter of the columns cannot be told from an erasure beside a new
// row, and is treated as one. So is any change where rows name no person. How people are recognised is in match.go, and
// [ErrReplaced] reports a load in which too few are.
//
// Groups wear out. A person can help to hide only so many averages, so each erasure leaves fewer and larger ones, and new
// people make up for only part of that. It is fastest where rows name no person.
//
// # What averages do not hide
//
// This is a minimum cell size, as statistical offices use. It is not differential privacy.
//
//   - An average shows whatever its people share: their class, and a whole row if all of theirs are equal. One extreme
//     value or rare category shows through it, and whoever knows all but one of its people learns the last.
//   - That holds for changes too. If an asker can tell how the others have changed, as when a column is converted to other
//     units, a new average shows the change of the last.
//   - An asker can see that an average has gone, and so that one of its people has.
//   - A person who is at two sites, or who is not recognised, is in two groups. Where rows name no person, that includes a
//     row that is erased and comes back altered at a later load.
package groups
