package protocol

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/table"
)

func sourceOf(header []string, records [][]string) table.Source {
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll(append([][]string{header}, records...))
	return table.Source{Path: "rows", Input: &text, AnyClass: true}
}

// refusedColumns returns what a slave with some records refuses under a file that was made from a sample of others.
func refusedColumns(t *testing.T, scale Scale, header []string, sample, records [][]string) []string {
	t.Helper()
	r := newRig(t, Blind, 1)
	r.Group = 3
	r.Scale = scale
	found := must(table.Infer(t.Context(), []table.Source{sourceOf(header, sample)}, table.Hints{Label: "class"}))
	var classes []string
	for _, record := range records {
		classes = append(classes, record[len(record)-1])
	}
	r.Schema = must(table.Publish(found, table.PublishOptions{Standardize: scale == Standard, Classes: classes})).Schema
	rows, _, err := table.Load(t.Context(), sourceOf(header, records), r.Schema)
	check(t, err)
	_, err = NewSlave(r.Federation, r.keys[0][0], Data{Batch: rows}, SlaveOptions{State: t.TempDir()})
	if refusal, ok := errors.AsType[*ConsentError](err); ok {
		t.Log(err)
		return refusal.Needed.Columns
	}
	check(t, err)
	return nil
}

func readSet(name string) (header []string, records [][]string) {
	text := must(os.ReadFile("../internal/dataset/data/" + name + "/train.csv"))
	records = must(csv.NewReader(bytes.NewReader(text)).ReadAll())
	return records[0], records[1:]
}

func TestSitesThatMerelyDifferAreServed(t *testing.T) {
	for _, set := range []string{"adult", "landsat"} {
		header, records := readSet(set)
		everyone := slices.Clone(records[:1000])
		number := func(record []string) float64 { return must(strconv.ParseFloat(record[0], 64)) } // adult's is age
		slices.SortStableFunc(records, func(a, b []string) int { return cmp.Compare(number(a), number(b)) })
		sites := slices.Collect(slices.Chunk(records, len(records)/5))
		for _, scale := range []Scale{Standard, Unscaled} {
			for s, sample := range [][][]string{everyone, sites[0], sites[4]} {
				for i, site := range sites {
					if refused := refusedColumns(t, scale, header, sample, site); refused != nil {
						t.Errorf("%s, scale %s, sample %d, site %d: refused %v", set, scale, s, i, refused)
					}
				}
			}
		}
	}
}

func TestOtherUnitsAndCodesAreRefused(t *testing.T) {
	header, records := readSet("adult")
	times := func(factor, offset float64) func(string) string {
		return func(cell string) string { return fmt.Sprint(must(strconv.ParseFloat(cell, 64))*factor + offset) }
	}
	for _, c := range []struct {
		column   string
		convert  func(string) string
		unscaled bool // whether a file without means can tell too
	}{
		{column: "hours-per-week", convert: times(60, 0), unscaled: true},
		{column: "hours-per-week", convert: times(1.0/60, 0), unscaled: true},
		{column: "capital-gain", convert: times(100, 0), unscaled: true},
		{column: "age", convert: times(12, 0), unscaled: false},
		{column: "age", convert: times(-1, 1994), unscaled: true},
		{column: "sex", convert: func(cell string) string { return cell[:1] }, unscaled: true},
		{column: "education", convert: func(cell string) string { return strconv.Itoa(len(cell)) }, unscaled: true},
	} {
		at := slices.IndexFunc(header, func(name string) bool { return strings.ReplaceAll(name, "_", "-") == c.column })
		var site [][]string
		for _, record := range records[1000:2000] {
			record = slices.Clone(record)
			record[at] = c.convert(record[at])
			site = append(site, record)
		}
		for _, scale := range []Scale{Standard, Unscaled} {
			refused := refusedColumns(t, scale, header, records[:1000], site)
			if !slices.Equal(refused, header[at:at+1]) && (scale == Standard || c.unscaled) {
				t.Errorf("%s as %s, scale %s: refused %v", c.column, site[0][at], scale, refused)
			}
		}
	}
}

func TestAColumnThatIsConstantInTheSampleIsRefusedWhereItVaries(t *testing.T) {
	rows := func(dose func(i int) int) (records [][]string) {
		for i := range 60 {
			records = append(records, []string{strconv.Itoa(dose(i)), strconv.Itoa(i % 7), strconv.Itoa(i % 2)})
		}
		return records
	}
	header := []string{"dose", "x", "class"}
	sample := rows(func(int) int { return 2024 })
	for _, c := range []struct {
		dose func(int) int
		want []string
	}{
		{dose: func(int) int { return 2024 }, want: nil},
		{dose: func(int) int { return 2023 }, want: header[:1]},
		{dose: func(i int) int { return 2024 + i%2 }, want: header[:1]},
	} {
		if refused := refusedColumns(t, Standard, header, sample, rows(c.dose)); !slices.Equal(refused, c.want) {
			t.Errorf("doses from %d: refused %v", c.dose(1), refused)
		}
	}
}
