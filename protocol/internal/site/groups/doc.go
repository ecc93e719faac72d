// Package groups turns a site's rows into averages of several people, and keeps them safe as the rows change.
//
// Whatever a site serves can be rebuilt by asking enough, so assume that an asker holds every average that the site
// has ever served. With groups of n people, the package keeps this invariant:
//
//	In any column, a linear combination of those averages is either zero, or involves at least n people.
//
// In particular no person's cell can be solved for. If n was ever lower, the lower n holds for what was served then.
//
// # Why it holds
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
// # What follows
//
// New people wait for company. A changed cell is taken up once n of the group have changed that column. An erased
// person's average is withdrawn at once. Each of its other members is then a witness, paired with the erased person,
// and can join those of other withdrawn averages. People who are no witness join any new group as extra members.
//
// All this is linear algebra, and assumes that people are recognised from one load to the next, as match.go describes.
// It is not differential privacy.
package groups
