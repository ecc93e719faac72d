package table

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/table/internal/format"
)

const npySignature = "\x93NUMPY"

var le = binary.LittleEndian

func packed(order binary.ByteOrder, values ...any) string {
	var data []byte
	for _, v := range values {
		data, _ = binary.Append(data, order, v)
	}
	return string(data)
}

func npyOf(code, fortran, shape string, values any) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", code, fortran, shape)
	var order binary.ByteOrder = le
	if code[0] == '>' {
		order = binary.BigEndian
	}
	return npySignature + "\x01\x00" + packed(le, uint16(len(header))) + header + packed(order, values)
}

// threeVectors holds (1, 2), (3, 4) and (5, 200).
var threeVectors = npyOf("<f4", "False", "3, 2", []float32{1, 2, 3, 4, 5, 200})

func TestVectorFilesReadAlike(t *testing.T) {
	two := int32(2)
	for name, content := range map[string]string{
		"float32.npy":    threeVectors,
		"float32.npy.gz": gzipped(threeVectors),
		"float16.npy":    npyOf("<f2", "False", "3, 2", []uint16{0x3c00, 0x4000, 0x4200, 0x4400, 0x4500, 0x5a40}),
		"big-endian.npy": npyOf(">f8", "False", "3, 2", []float64{1, 2, 3, 4, 5, 200}),
		"fortran.npy":    npyOf("<i8", "True", "3, 2", []int64{1, 3, 5, 2, 4, 200}),
		"bytes.npy":      npyOf("|u1", "False", "3, 2", []uint8{1, 2, 3, 4, 5, 200}),
		"a.FVECS":        packed(le, two, []float32{1, 2}, two, []float32{3, 4}, two, []float32{5, 200}),
		"a.bvecs.gz":     gzipped(packed(le, two, []uint8{1, 2}, two, []uint8{3, 4}, two, []uint8{5, 200})),
	} {
		in := mustInfer(t, Hints{}, save(t, t.TempDir(), name, content))
		equal(t, name, fmt.Sprint(*in.Schema), fmt.Sprint(Schema{Dimensions: 2}))
		equalAll(t, name, numbersOf(in.Tables[0]), 1, 2, 3, 4, 5, 200)
	}
	scaled := mustInfer(t, Hints{ScaleVectors: true}, sites(threeVectors)...).Schema
	equal(t, "first mean", scaled.Means[0], 3)
}

func TestNpyHeaders(t *testing.T) {
	for _, header := range []string{
		"{'shape': (1, 2), 'fortran_order': False, 'descr': '<f4'}",
		"{'descr':'<f4','fortran_order':False,'shape':(1,2,)}   \n",
		`{"fortran_order": True, "descr": "=f4", "shape": (2,)}`,
		"{'descr': '<f', 'shape': (1, 2), 'fortran_order': False}",
		"{'descr': 'float32', 'shape': (1, 2), 'fortran_order': False}",
		"{u'descr': u'<f4',\n u'fortran_order': False, u'shape': (1L, 2L), }",
	} {
		for _, start := range []string{
			"\x01\x00" + packed(le, uint16(len(header))), "\x02\x00" + packed(le, uint32(len(header))), "\x03\x00" + packed(le, uint32(len(header))),
		} {
			file := npySignature + start + header + packed(le, []float32{1, 2})
			equalAll(t, header, numbersOf(mustInfer(t, Hints{}, sites(file)...).Tables[0]), 1, 2)
		}
	}
}

func TestSmallFloat16sInNpy(t *testing.T) {
	file := npyOf(">f2", "False", "1, 2", []uint16{0x0001, 0x8200})
	equalAll(t, "numbers", numbersOf(mustInfer(t, Hints{}, sites(file)...).Tables[0]), 0x1p-24, -0x1p-15)
}

func TestFloatLabelsInNpyAreShort(t *testing.T) {
	for _, labels := range []string{
		npyOf("<f4", "False", "3,", []float32{0.1, 2, 0.1}), npyOf("<f2", "False", "3,", []uint16{0x2e66, 0x4000, 0x2e66}),
	} {
		dir := t.TempDir()
		save(t, dir, "v.labels.npy", labels)
		equalAll(t, "classes", mustInfer(t, byClass, save(t, dir, "v.npy", threeVectors)).Schema.Classes, "0.1", "2")
	}
}

func TestErrorsNameTheFileOfLabels(t *testing.T) {
	for _, c := range []struct{ name, content, words string }{
		{name: "v.labels.txt", content: "1\nlow\n3\n", words: `v.labels.txt, row 2, column "class": "low" is not a number`},
		{name: "v.labels.txt", content: strings.Repeat("a", 2<<20), words: "v.labels.txt has a line of over 1 MiB"},
		{name: "v.labels.npy", content: "1\n2\n3\n", words: "v.labels.npy: it is not a NumPy array"},
		{name: "v.labels.csv", content: "name,grade\np,1\nq,2\nr,3\n", words: "v.labels.csv"},
	} {
		dir := t.TempDir()
		save(t, dir, c.name, c.content)
		refused(t, inferError(t, Hints{Label: "class", Regress: true}, save(t, dir, "v.npy", threeVectors)), c.words)
	}
}

func TestLabelsBesideVectors(t *testing.T) {
	for name, content := range map[string]string{
		"v.labels.txt": "\ufeff7\r\n5\r\n7\r\n\r\n",
		"v.labels.csv": "name;class\np;7\nq;5\nr;7\n",
		"v.labels.npy": npyOf("<i8", "False", "3,", []int64{7, 5, 7}),
		"V.labels.npy": npyOf("<U2", "False", "3,", []rune("7\x005\x007\x00")),
	} {
		dir := t.TempDir()
		save(t, dir, name, content)
		source := save(t, dir, name[:1]+".npy", threeVectors)
		source.ID = "name"
		in := mustInfer(t, byClass, source)
		equalAll(t, name, in.Schema.Classes, "5", "7")
		equalAll(t, name, in.Tables[0].Labels, 1, 0, 1)
		if name == "v.labels.csv" {
			equalAll(t, "ids", in.Tables[0].IDs, "p", "q", "r")
		}
	}
}

func TestLabelsMustMatchVectors(t *testing.T) {
	dir := t.TempDir()
	for _, rows := range []int{3, format.BlockRows(2), 2*format.BlockRows(2) + 1} {
		source := save(t, dir, "v.npy", npyOf("|u1", "False", fmt.Sprint(rows, ", 2"), make([]uint8, 2*rows)))
		save(t, dir, "v.labels.txt", strings.Repeat("a\n", rows-1)+"b\n")
		equal(t, "last label", mustInfer(t, byClass, source).Tables[0].Labels[rows-1], 1)
		for extra, word := range map[int]string{-1: "fewer labels", 1: "more labels"} {
			save(t, dir, "v.labels.txt", strings.Repeat("a\n", rows+extra))
			refused(t, inferError(t, byClass, source), "v.labels.txt", word)
		}
	}
	refused(t, inferError(t, byClass, save(t, dir, "lone.npy", threeVectors)), "lone.labels.txt")
}

func TestAnArrayNamedAsATableOfLabelsIsRefused(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, "v.labels.csv", npyOf("<i8", "False", "3,", []int64{7, 5, 7}))
	refused(t, inferError(t, Hints{}, save(t, dir, "v.npy", threeVectors)), "v.labels.csv", "v.labels.npy")
}

func TestLabelsThatWouldMergeAreRefused(t *testing.T) {
	for word, labels := range map[string]string{
		"not UTF-8":        npyOf("|S1", "False", "3,", []byte("\xe8\xe9a")),
		"would be rounded": npyOf("<i8", "False", "3,", []int64{1, 1 << 53, 1<<53 + 1}),
	} {
		dir := t.TempDir()
		save(t, dir, "v.labels.npy", labels)
		refused(t, inferError(t, byClass, save(t, dir, "v.npy", threeVectors)), word)
	}
}

func TestBadVectorFiles(t *testing.T) {
	two := int32(2)
	for _, c := range []struct{ name, content, word string }{
		{name: "a.npy", content: threeVectors[:len(threeVectors)-1], word: "cut short"},
		{name: "a.npy", content: threeVectors + threeVectors, word: "more data"},
		{name: "a.npy", content: npyOf("<f4", "False", "999999999999, 2", []float32{1, 2}), word: "cut short"},
		{name: "a.npy", content: npyOf("<f4", "False", "1, 1, 2", []float32{1, 2}), word: "shape (1, 1, 2)"},
		{name: "a.npy", content: npyOf("<f4", "False", "", []float32{1}), word: "a single value"},
		{name: "a.npy", content: npyOf("<c8", "False", "1, 1", []float32{1, 2}), word: "complex numbers"},
		{name: "a.npy", content: npyOf("<M8[D]", "False", "1, 1", []int64{1}), word: "dates"},
		{name: "a.npy", content: strings.Replace(threeVectors, "'<f4'", "[('x'", 1), word: "named fields"},
		{name: "a.npy", content: npySignature + "\x04\x00", word: "version 4"},
		{name: "a.npy", content: threeVectors[:20], word: "cut short"},
		{name: "a.npy", content: npyOf("|O", "False", "1, 2", []uint8{}), word: "astype"},
		{name: "a.npy", content: npyOf("<f8", "False", "2, 1", []float64{1, math.NaN()}), word: "row 2: dimension 1 is NaN"},
		{
			name:    "a.npy",
			content: npyOf("<i8", "False", "2, 1", []int64{1<<53 - 1, -1<<53 - 1}),
			word:    "row 2: a whole number of 2⁵³",
		},
		{name: "a.npy", content: npyOf("<u8", "False", "1, 1", []uint64{1<<53 + 1}), word: "would be rounded"},
		{name: "a.npy", content: npySignature + "\x01\x00\x02\x00{}", word: "damaged"},
		{name: "a.fvecs", content: packed(le, two, []float32{1, 2}, int32(1), float32(3)), word: "row 2: this vector has length 1"},
		{name: "a.fvecs", content: packed(le, two, []float32{1, 2}, two, float32(3)), word: "row 2: the file is cut short"},
		{name: "a.fvecs", content: packed(le, int32(math.MaxInt32)), word: "between 1 and 65536"},
	} {
		refused(t, inferError(t, Hints{}, save(t, t.TempDir(), c.name, c.content)), c.name, c.word)
	}
	_, err := Open(t.Context(), sites(threeVectors)[0], &Schema{Dimensions: 3}, Queries)
	refused(t, err, "2 numbers in a row", "vectors of 3")
}
