package table

import "strings"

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
	personIDName = pattern(`(^| )(` + anyoneWords + `|pat|pt|cust|usubj) ?(id|uuid|guid|identifier)$|^id ?` + anyoneWords + `$|` +
		`(^| )(mrn|ssn)$|^(nhs|medical record|social security) ?(no|num|number)$`)
	personWordName = pattern(`^(` + personWords + `)` + codeWords + `$`)
	roleWordName   = pattern(`^(` + roleWords + `)` + codeWords + `$`)
	personFullName = pattern(`^` + anyoneWords + ` ?name$`)
	bareIDName     = pattern(`^(id|uuid|guid|identifier)$`)

	camelHump = pattern(`(\p{Ll})(\p{Lu})`)
	wordBreak = pattern(`[^\pL\pN]+`)
)

// nameWords spells a name as folded words with single spaces: PatientID and patient_id are both "patient id".
func nameWords(name string) string {
	spaced := camelHump().ReplaceAllString(name, "$1 $2")
	return strings.TrimSpace(wordBreak().ReplaceAllString(Fold(spaced), " "))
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

// namesPerson reports whether a column's name speaks of a person.
func namesPerson(name string) bool { return clueIn(name) > bareID }
