package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path"
	"slices"
	"strings"
)

// label gives the images their labels, from labels.csv or else from their sub-folders.
func (f *folder) label(source Source, want request) error {
	switch {
	case len(f.paths) == 0: // a site may hold no rows
		f.labels = []string{}
		if want.person != "" && Fold(want.person) != "file" {
			f.personNames = []string{want.person}
		}
	case f.labelsPath != "":
		return f.labelFromFile(source, want)
	default:
		f.labelFromFolders(source.Path, want)
	}
	return nil
}

// labelFromFolders uses the top sub-folder, or the next below train, test and their like.
func (f *folder) labelFromFolders(root string, want request) {
	splits := !slices.ContainsFunc(f.names, func(name string) bool {
		top, _, _ := strings.Cut(name, "/")
		return !slices.Contains([]string{"train", "training", "test", "testing", "val", "valid", "validation"}, Fold(top))
	})
	labels, loose := make([]string, len(f.names)), 0
	for i, name := range f.names {
		if splits {
			_, name, _ = strings.Cut(name, "/")
		}
		if top, _, inside := strings.Cut(name, "/"); inside {
			labels[i] = top
		} else {
			loose++
		}
	}
	switch {
	case loose == len(labels):
	case loose > 0 && want.label == "": // an album, of which no picture should be left out
		f.notes = append(f.notes, fmt.Sprintf(
			"%s: sub-folders are not used as labels, since %d of the images are in none; --label NAME uses them and skips those",
			root, loose))
	default:
		f.labels = labels
	}
}

// hasClassFolders reports whether the sub-folders would give every image a label.
func (f *folder) hasClassFolders() bool {
	trial := folder{names: f.names}
	trial.labelFromFolders("", request{})
	return trial.labels != nil
}

// oddClasses returns the sub-folders whose names, such as NA, would mean a missing label in a table.
func (f *folder) oddClasses() (classes []string) {
	for _, label := range f.labels {
		if f.labelsPath == "" && !isBlank(label) && isMissing(label) && !slices.Contains(classes, label) {
			classes = append(classes, label)
		}
	}
	return classes
}

// labelFromFile reads labels.csv. Its file column is the one that names most images.
func (f *folder) labelFromFile(source Source, want request) error {
	s, rows, err := readLabels(f.labelsPath, source, want)
	if err != nil {
		return err
	}
	images := indexImages(f.names)
	fileColumn := images.bestColumn(rows, len(s.header))
	if fileColumn < 0 {
		return fmt.Errorf("%s names none of the images; one column must hold their paths within the folder, such as %s",
			s.name, quote(f.names[0]))
	}
	if _, isImage := images.find(s.header[fileColumn]); isImage && !source.NoHeader {
		rows = slices.Insert(rows, 0, row{position: 1, cells: s.header})
		s.header = positions(len(s.header))
	}
	labelColumn, err := f.findLabelColumn(s, fileColumn, want)
	if err != nil {
		return err
	}
	f.labels = make([]string, len(f.names))
	f.notation = s.notation
	if labelColumn >= 0 {
		name := strings.TrimSpace(s.header[labelColumn])
		if !isDigits(name) && Fold(name) != "file" {
			f.labelName = name
		}
	}
	personColumns := f.choosePersonColumns(s.header, fileColumn, labelColumn, want)

	absent := 0
	for _, r := range rows {
		file := r.cell(fileColumn)
		label := r.cell(labelColumn)
		i, found := images.find(file)
		switch {
		case !found:
			absent++
			continue
		case i == ambiguous:
			err = errors.New("fits several images; give its path within the folder")
		case f.labels[i] != "" && classKey(f.labels[i]) != classKey(label):
			err = fmt.Errorf("is already labelled %s", quote(f.labels[i]))
		default:
			f.labels[i] = label
			err = f.setPersonCells(i, r, personColumns, want.person)
		}
		if err != nil {
			return s.cellError(r.position, s.header[fileColumn], file, err)
		}
	}
	if labelColumn < 0 {
		f.labels = nil
		f.labelFromFolders(source.Path, want)
	}
	if absent > 0 {
		f.notes = append(f.notes, fmt.Sprintf("%s: rows that name no image in the folder: %d", s.name, absent))
	}
	return nil
}

// choosePersonColumns returns the columns of labels.csv that rows should carry, and records their names.
func (f *folder) choosePersonColumns(header []string, fileColumn, labelColumn int, want request) (columns []int) {
	taken := foldedSet([]string{"file", cmp.Or(want.label, f.labelName, "label")})
	for j, name := range header {
		if isBlank(name) || j == labelColumn || taken[Fold(name)] {
			continue
		}
		// The files' own column identifies people only if images are named after them.
		possible := want.findPerson && (j != fileColumn || namesPerson(name))
		if possible || Fold(name) == Fold(want.person) {
			columns = append(columns, j)
			f.personNames = append(f.personNames, name)
		}
	}
	f.personCells = make([][]string, len(f.names))
	return columns
}

// setPersonCells gives an image its cells from a row of labels.csv. Two rows may not give it to different people.
func (f *folder) setPersonCells(image int, r row, columns []int, person string) error {
	earlier := f.personCells[image]
	cells := make([]string, len(columns))
	for k, j := range columns {
		cells[k] = r.cell(j)
		name := f.personNames[k]
		isPerson := Fold(name) == Fold(person) || person == "" && namesPerson(name)
		if earlier != nil && isPerson && categoryCode(earlier[k], Category) != categoryCode(cells[k], Category) {
			return fmt.Errorf("is listed twice, and its %s differs; keep one row", quote(name))
		}
	}
	f.personCells[image] = cells
	return nil
}

// cell returns a cell, which is empty if the row is too short or j is negative.
func (r row) cell(j int) string {
	if j < 0 || j >= len(r.cells) {
		return ""
	}
	return r.cells[j]
}

func readLabels(name string, source Source, want request) (s *stream, rows []row, err error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	source.ID = ""
	if s, err = openDelimited(file, 0, name, source, request{label: want.label, person: want.person, columns: []string{"file", "label"}}); err != nil {
		return nil, nil, err
	}
	for {
		b, err := s.next()
		if errors.Is(err, io.EOF) {
			return s, rows, nil
		} else if err != nil {
			return nil, nil, err
		}
		more, err := b.take(math.MaxInt)
		if err != nil {
			return nil, nil, err
		}
		for _, r := range more {
			if len(r.cells) > len(s.header) && !allBlank(r.cells[len(s.header):]) {
				return nil, nil, s.rowError(r.position, fmt.Errorf("the table has %d columns, but this row has %d", len(s.header), len(r.cells)))
			}
		}
		rows = append(rows, more...)
	}
}

// findLabelColumn returns the wanted column, or else the only one beside the
// files and the person, or else the one called label or class. A column is
// never taken for another if both have names of their own. It returns -1 if
// the file gives only people, and so leaves labels to the sub-folders.
func (f *folder) findLabelColumn(s *stream, fileColumn int, want request) (int, error) {
	wanted := want.label
	index, err := s.index()
	if err != nil {
		return -1, err
	}
	delete(index, Fold(s.header[fileColumn]))
	if j, ok := index[Fold(wanted)]; ok {
		return j, nil
	}
	delete(index, Fold(want.person))
	if len(index) == 0 && foldedSet(s.header)[Fold(want.person)] {
		return -1, nil
	}
	// A column named like a person is taken for the label only if nothing else can be.
	others := maps.Clone(index)
	maps.DeleteFunc(others, func(_ string, j int) bool { return namesPerson(s.header[j]) })
	switch {
	case len(others) == len(index), !want.findPerson && wanted == "":
	case len(others) > 0:
		index = others
	case f.hasClassFolders():
		return -1, nil
	}
	particular := wanted != "" && Fold(wanted) != "label"
	for name, j := range index {
		if len(index) == 1 && (!particular || isDigits(name) || name == "label") {
			return j, nil
		}
	}
	if particular {
		return -1, s.missingColumn(wanted)
	}
	for _, name := range []string{"label", "class"} {
		if j, ok := index[name]; ok {
			return j, nil
		}
	}
	return -1, fmt.Errorf("%s has no column called label; name one of %s with --label", s.name, quoteAll(s.header))
}

// An imageIndex finds an image by its path, as written or folded, or failing
// that by its base name, with or without the extension.
type imageIndex [4]map[string]int

const ambiguous = -1

func indexImages(names []string) imageIndex {
	index := imageIndex{{}, {}, {}, {}}
	add := func(level int, key string, i int) {
		if other, taken := index[level][key]; taken && other != i {
			i = ambiguous
		}
		index[level][key] = i
	}
	for i, name := range names {
		folded := Fold(name)
		stem := strings.TrimSuffix(folded, path.Ext(folded))
		add(0, name, i)
		add(1, folded, i)
		add(2, path.Base(folded), i)
		add(3, stem, i)
		add(3, path.Base(stem), i)
	}
	return index
}

func (x imageIndex) find(cell string) (image int, found bool) {
	image, level := x.match(cell)
	return image, level < len(x)
}

// match also says how loosely the cell fits: len(x) if not at all.
func (x imageIndex) match(cell string) (image, level int) {
	key := path.Clean(strings.ReplaceAll(strings.TrimSpace(cell), `\`, "/"))
	for level, images := range x {
		if level == 1 {
			key = Fold(key)
		}
		if image, found := images[key]; found {
			return image, level
		}
	}
	return 0, len(x)
}

// bestColumn returns the column that names most different images, and most
// closely, or -1 if none names any.
func (x imageIndex) bestColumn(rows []row, width int) int {
	best, bestScore := -1, 0
	for j := range width {
		seen, score := map[int]bool{}, 0
		for _, r := range rows {
			if image, level := x.match(r.cell(j)); level < len(x) && !seen[image] {
				seen[image] = true
				score += len(x) - level
			}
		}
		if score > bestScore {
			best, bestScore = j, score
		}
	}
	return best
}
