package person

import (
	"strings"

	"github.com/hushknn/hushknn/table/internal/cell"
)

// A nameClue is what a column's name says about whether it identifies people.
type nameClue int

const (
	noClue     nameClue = iota
	bareID              // id, which may as well number visits
	fullName            // patient_name, which two people may share
	roleName            // customer, which may as well be a kind of customer
	personWord          // patient, which is seldom anything else
	personID            // patient_id or mrn
)

const (
	personWords = `patient|subject|subj|person|participant|individual|respondent`
	roleWords   = `customer|client|member|user|employee|student|donor|volunteer|applicant|passenger|beneficiary`
	anyoneWords = `(` + personWords + `|` + roleWords + `)`
	codeWords   = `( ?(no|nr|nbr|num|number|code|key|ref))?`
)

// These match names as nameWords spells them.
var (
	personIDName = cell.Pattern(`(^| )(` + anyoneWords + `|pat|pt|cust|usubj) ?(id|uuid|guid|identifier)$|^id ?` + anyoneWords + `$|` +
		`(^| )(mrn|ssn)$|^(nhs|medical record|social security) ?(no|num|number)$`)
	personWordName = cell.Pattern(`^(` + personWords + `)` + codeWords + `$`)
	roleWordName   = cell.Pattern(`^(` + roleWords + `)` + codeWords + `$`)
	personFullName = cell.Pattern(`^` + anyoneWords + ` ?name$`)
	bareIDName     = cell.Pattern(`^(id|uuid|guid|identifier)$`)

	camelHump = cell.Pattern(`(\p{Ll})(\p{Lu})`)
	wordBreak = cell.Pattern(`[^\pL\pN]+`)
)

// nameWords spells a name as folded words with single spaces: PatientID and patient_id are both "patient id".
func nameWords(name string) string {
	spaced := camelHump().ReplaceAllString(name, "$1 $2")
	return strings.TrimSpace(wordBreak().ReplaceAllString(cell.Fold(spaced), " "))
}

func clueIn(name string) nameClue {
	words := nameWords(name)
	switch {
	case personIDName().MatchString(words):
		return personID
	case personWordName().MatchString(words):
		return personWord
	case roleWordName().MatchString(words):
		return roleName
	case personFullName().MatchString(words):
		return fullName
	case bareIDName().MatchString(words):
		return bareID
	}
	return noClue
}

// NamesPerson reports whether a column's name speaks of a person.
func NamesPerson(name string) bool { return clueIn(name) > bareID }
