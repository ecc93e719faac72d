package table

import (
	"strings"
	"testing"
)

func TestConditions(t *testing.T) {
	for _, c := range []struct {
		condition      string
		kind           Kind
		decimal        string
		passes, others string // with | between cells
	}{
		{condition: "ward=icu", kind: Category, passes: "icu| ICU ", others: "icu2|"},
		{condition: `ward = icu, "a,b"`, passes: "icu|a,b", others: "a|b"},
		{condition: "ward!=icu,day", passes: "other|", others: "icu|Day"},
		{condition: "ward=", passes: "|NA|.", others: "icu|0"},
		{condition: `note="a..b"`, passes: "a..b", others: "a"},
		{condition: "code=042", passes: "042", others: "42"},
		{condition: "smoker=yes", kind: Boolean, passes: "true|YES|1", others: "no|"},
		{condition: "dose=1250.5,NA", kind: Number, decimal: ",", passes: "1250,5|1.250,50|", others: "12505"},
		{condition: "age=40..65", kind: Number, passes: "40|65|4e1", others: "39.9|66||old"},
		{condition: "age=..-1", passes: "-1|-7", others: "0|"},
		{condition: "age>40", passes: "40.001", others: "40|"},
		{condition: "age>=40", passes: "40", others: "39"},
		{condition: "age<40", passes: "39.9", others: "40|"},
		{condition: "age<=40", passes: "40", others: "41"},
		{condition: "seen=2024-01-31", kind: Date, passes: "31JAN2024|2024-01-31T23:59:00Z", others: "2024-02-01|"},
		{condition: "seen=2024-01-01..2024-01-31", passes: "2024-01-01|2024-01-31 12:00", others: "2023-12-31|2024-02-01|19740"},
		{condition: "seen>2024-01-31", kind: Date, passes: "2024-02-01", others: "2024-01-31 12:00"},
		{condition: "seen<2024-01-31T12:00", kind: Date, passes: "2024-01-31", others: "2024-01-31 12:00"},
	} {
		condition, err := ParseCondition(c.condition)
		if err != nil {
			t.Fatal(err)
		}
		passes, err := condition.Matcher(c.kind, c.decimal)
		if err != nil {
			t.Fatal(err)
		}
		for text := range strings.SplitSeq(c.passes, "|") {
			equal(t, c.condition+" on "+text, passes(text), true)
		}
		for text := range strings.SplitSeq(c.others, "|") {
			equal(t, c.condition+" on "+text, passes(text), false)
		}
	}
}

func TestBadConditions(t *testing.T) {
	for text, why := range map[string]string{
		"ward": "is not like", "=icu": "is not like", "age>": "a range is of", "age=..": "a range is of", "age=a..b": "double quotes",
		"age=65..40": "larger", "age=1..2024-01-31": "larger", `ward="icu`: "quote",
	} {
		_, err := ParseCondition(text)
		refused(t, err, why)
	}
	for text, kind := range map[string]Kind{"age=old": Number, "age>2024-01-31": Number, "seen=5": Date, "seen>5": Date} {
		condition, _ := ParseCondition(text)
		_, err := condition.Matcher(kind, ".")
		refused(t, err, "does not suit")
	}
}
