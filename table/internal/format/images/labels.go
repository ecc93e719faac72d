package images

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

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
	"github.com/hushknn/hushknn/table/internal/format/delimited"
	"github.com/hushknn/hushknn/table/internal/person"
)

const (
	labelsFile  = "labels.csv"
	fileHeading = "file" // the name that is given to the column of images' names
)

// A Listing is a folder's images with their labels and people, but without their vectors.
type Listing struct {
	folder *Folder
	about  format.Description

	labels    []string // for each image, blank if it has none; nil if none has
	labelName string   // as labels.csv calls its column

	// The columns of labels.csv that are, or may be, the person's, and the rest if all are wanted.
	otherNames []string
	otherCells [][]string // for each image; nil if labels.csv omits it
}

// Label gives the images their labels, from labels.csv or else from their sub-folders.
func (f *Folder) Label(request format.Request) (*Listing, error) {
	l := &Listing{folder: f}
	if f.strays > 0 {
		l.notef("%s: stray files skipped, as not images: %d", f.root, f.strays)
	}
	switch {
	case len(f.Paths) == 0: // a site may hold no rows
		l.labels = []string{}
		if request.Person != "" && cell.Fold(request.Person) != fileHeading {
			l.otherNames = []string{request.Person}
		}
	case f.labelsPath != "":
		if err := l.labelFromFile(request); err != nil {
			return nil, err
		}
	default:
		l.labelFromFolders(request.Label)
	}

	about := &l.about
	about.Origin = format.Origin{Name: f.root, Unit: "image"}
	about.Strays = f.strays
	about.Defaults = format.Defaults{ID: fileHeading, Classes: l.classesThatLookMissing()}
	about.Header = []string{fileHeading}
	if l.labels != nil {
		about.Defaults.Label = cmp.Or(request.Label, l.labelName, "label")
		about.Header = append(about.Header, about.Defaults.Label)
	}
	about.Header = append(about.Header, l.otherNames...)
	about.Advice.Person = "add it to " + labelsFile + " in the folder, beside a column that names each image"
	if len(about.Header) == 1 {
		about.Advice.Column = "to label images, put each in its class's sub-folder or list them in " + labelsFile
	}
	return l, nil
}

// Describe returns the columns that accompany each image.
func (l *Listing) Describe() format.Description { return l.about }

// EstimateRows returns the number of images.
func (l *Listing) EstimateRows() int { return len(l.folder.Paths) }

// List returns a row for each image, in the order of Folder.Paths.
func (l *Listing) List() format.Block {
	return func(_ []bool, visit func(*format.Row) error) error {
		for i := range l.folder.Paths {
			if err := visit(&format.Row{Position: i + 1, Cells: l.cells(i)}); err != nil {
				return err
			}
		}
		return nil
	}
}

// cells returns what accompanies an image's vector.
func (l *Listing) cells(image int) []string {
	cells := []string{l.folder.names[image]}
	if l.labels != nil {
		cells = append(cells, l.labels[image])
	}
	if len(l.otherNames) > 0 {
		cells = append(cells, format.Padded(l.otherCells[image], len(l.otherNames))...)
	}
	return cells
}

func (l *Listing) notef(message string, args ...any) {
	l.about.Notes = append(l.about.Notes, fmt.Sprintf(message, args...))
}

// labelFromFolders takes the sub-folders for labels. If some images are in none
// and no label was asked for, the folder is an album rather than a data set, and
// it stays unlabelled so that no picture is skipped.
func (l *Listing) labelFromFolders(wanted string) {
	labels, loose := l.folder.subFolders()
	switch {
	case loose == len(labels):
	case loose > 0 && wanted == "":
		l.notef("%s: sub-folders are not used as labels, since %d of the images are in none; "+
			"any name in Hints.Label uses them and skips those", l.folder.root, loose)
	default:
		l.labels = labels
	}
}

// subFolders returns each image's top sub-folder, or the next below train, test
// and their like. loose counts the images that are in none.
func (f *Folder) subFolders() (labels []string, loose int) {
	splits := !slices.ContainsFunc(f.names, func(name string) bool {
		top, _, _ := strings.Cut(name, "/")
		return !slices.Contains([]string{"train", "training", "test", "testing", "val", "valid", "validation"}, cell.Fold(top))
	})
	labels = make([]string, len(f.names))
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
	return labels, loose
}

// hasClassFolders reports whether the sub-folders would give every image a label.
func (f *Folder) hasClassFolders() bool {
	labels, loose := f.subFolders()
	return len(labels) > 0 && loose == 0
}

// classesThatLookMissing returns the sub-folders whose names, such as NA, would mean a missing label in a table.
func (l *Listing) classesThatLookMissing() (classes []string) {
	if l.folder.labelsPath != "" {
		return nil
	}
	for _, label := range l.labels {
		if !cell.IsBlank(label) && cell.IsMissing(label) && !slices.Contains(classes, label) {
			classes = append(classes, label)
		}
	}
	return classes
}

// labelFromFile reads labels.csv. Its file column is the one that names most images.
func (l *Listing) labelFromFile(request format.Request) error {
	names := l.folder.names
	file, rows, err := readLabels(l.folder.labelsPath, request)
	if err != nil {
		return err
	}
	images := indexImages(names)
	fileColumn := images.bestColumn(rows, len(file.Header))
	if fileColumn < 0 {
		return fmt.Errorf("%s names none of the images; one column must hold their paths within the folder, such as %s",
			file.Name, cell.Quote(names[0]))
	}
	if _, isImage := images.find(file.Header[fileColumn]); isImage && !request.NoHeader { // the supposed header is a row
		rows = slices.Insert(rows, 0, format.Row{Position: 1, Cells: file.Header})
		file.Header = format.Positions(len(file.Header))
	}
	labelColumn, err := l.folder.findLabelColumn(file, fileColumn, request.Want)
	if err != nil {
		return err
	}
	l.labels = make([]string, len(names))
	l.about.Notation = file.Notation
	if labelColumn >= 0 {
		name := strings.TrimSpace(file.Header[labelColumn])
		if !cell.IsDigits(name) && cell.Fold(name) != fileHeading {
			l.labelName = name
		}
	}
	otherColumns := l.chooseColumns(file.Header, fileColumn, labelColumn, request)

	absent := 0
	for _, r := range rows {
		name := r.Cell(fileColumn)
		label := r.Cell(labelColumn)
		i, found := images.find(name)
		switch {
		case !found:
			absent++
			continue
		case i == ambiguous:
			err = errors.New("fits several images; give its path within the folder")
		case l.labels[i] != "" && cell.ClassKey(l.labels[i]) != cell.ClassKey(label):
			err = fmt.Errorf("is already labelled %s", cell.Quote(l.labels[i]))
		default:
			l.labels[i] = label
			err = l.setOtherCells(i, r, otherColumns, request)
		}
		if err != nil {
			return file.CellError(r.Position, file.Header[fileColumn], name, err)
		}
	}
	if labelColumn < 0 {
		l.labels = nil
		l.labelFromFolders(request.Label)
	}
	if absent > 0 {
		l.notef("%s: rows that name no image in the folder: %d", file.Name, absent)
	}
	return nil
}

// chooseColumns returns the columns of labels.csv that rows should carry, and records their names. One that is named
// like the rows' own two gets an underscore after its name.
func (l *Listing) chooseColumns(header []string, fileColumn, labelColumn int, request format.Request) (columns []int) {
	own := []string{fileHeading, cmp.Or(request.Label, l.labelName, "label")}
	taken := cell.FoldedSet(own)
	inUse := cell.FoldedSet(slices.Concat(own, header))
	for j, name := range header {
		if j == labelColumn {
			continue
		}
		key := cell.Fold(name)
		named := !cell.IsBlank(name)
		// The files' own column identifies people only if images are named after them.
		possible := request.FindPerson && (j != fileColumn || person.NamesPerson(name))
		forPerson := named && !taken[key] && (possible || key == cell.Fold(request.Person))
		// An image's id is its path, which no other column may stand in for.
		forCells := request.AllColumns && j != fileColumn && (!named || key != cell.Fold(request.ID))
		if !forPerson && !forCells {
			continue
		}
		for taken[key] && inUse[cell.Fold(name)] {
			name += "_"
		}
		columns = append(columns, j)
		l.otherNames = append(l.otherNames, name)
	}
	l.otherCells = make([][]string, len(l.folder.names))
	return columns
}

// setOtherCells gives an image its cells from a row of labels.csv. Two rows may not give it to different people.
func (l *Listing) setOtherCells(image int, r format.Row, columns []int, request format.Request) error {
	earlier := l.otherCells[image]
	cells := make([]string, len(columns))
	for k, j := range columns {
		cells[k] = r.Cell(j)
		name := l.otherNames[k]
		isPerson := request.Person != "" && cell.Fold(name) == cell.Fold(request.Person) || request.FindPerson && person.NamesPerson(name)
		if earlier != nil && isPerson && cell.Code(earlier[k], cell.Category) != cell.Code(cells[k], cell.Category) {
			return fmt.Errorf("is listed twice, and its %s differs; keep one row", cell.Quote(name))
		}
	}
	l.otherCells[image] = cells
	return nil
}

// readLabels reads all of labels.csv.
func readLabels(name string, request format.Request) (about format.Description, rows []format.Row, err error) {
	file, err := os.Open(name)
	if err != nil {
		return about, nil, err
	}
	defer file.Close()
	request.ID = ""
	request.Want = format.Want{Label: request.Label, Person: request.Person, Columns: []string{fileHeading, "label"}}
	t, err := delimited.Open(file, 0, name, request)
	if err != nil {
		return about, nil, err
	}
	about = t.Describe()
	width := len(about.Header)
	for {
		block, err := t.Next(format.Fresh)
		if errors.Is(err, io.EOF) {
			return about, rows, nil
		} else if err != nil {
			return about, nil, err
		}
		more, err := block.Take(math.MaxInt)
		if err != nil {
			return about, nil, err
		}
		for _, r := range more {
			if len(r.Cells) > width && !cell.AllBlank(r.Cells[width:]) {
				return about, nil, about.WidthError(&r, width)
			}
		}
		rows = append(rows, more...)
	}
}

// findLabelColumn returns the wanted column, or else the only one beside the
// files and the person, or else the one called label or class. A column is
// never taken for another if both have names of their own. It returns -1 if
// the file gives only people, and so leaves labels to the sub-folders.
func (f *Folder) findLabelColumn(file format.Description, fileColumn int, want format.Want) (int, error) {
	wanted := want.Label
	index, err := file.Index()
	if err != nil {
		return -1, err
	}
	delete(index, cell.Fold(file.Header[fileColumn]))
	if j, ok := index[cell.Fold(wanted)]; ok {
		return j, nil
	}
	delete(index, cell.Fold(want.Person))
	if len(index) == 0 && cell.FoldedSet(file.Header)[cell.Fold(want.Person)] {
		return -1, nil
	}
	// A column named like a person is taken for the label only if nothing else can be.
	others := maps.Clone(index)
	maps.DeleteFunc(others, func(_ string, j int) bool { return person.NamesPerson(file.Header[j]) })
	switch {
	case len(others) == len(index), !want.FindPerson && wanted == "":
	case len(others) > 0:
		index = others
	case f.hasClassFolders():
		return -1, nil
	}
	// "label" is what a column with no name of its own is called, so it asks for no column in particular.
	particular := wanted != "" && cell.Fold(wanted) != "label"
	for name, j := range index {
		if len(index) == 1 && (!particular || cell.IsDigits(name) || name == "label") {
			return j, nil
		}
	}
	if particular {
		return -1, file.MissingColumn(wanted)
	}
	for _, name := range []string{"label", "class"} {
		if j, ok := index[name]; ok {
			return j, nil
		}
	}
	return -1, fmt.Errorf("%s has no column called label; name one of %s with Hints.Label", file.Name, cell.QuoteAll(file.Header))
}

// An imageIndex finds an image by name. Its levels go from strict to loose: the
// path as written, the folded path, the base name, and either without its extension.
type imageIndex [4]map[string]int

// ambiguous stands in an imageIndex for a name that several images have.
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
		folded := cell.Fold(name)
		stem := strings.TrimSuffix(folded, path.Ext(folded))
		add(0, name, i)
		add(1, folded, i)
		add(2, path.Base(folded), i)
		add(3, stem, i)
		add(3, path.Base(stem), i)
	}
	return index
}

func (x imageIndex) find(text string) (image int, found bool) {
	image, level := x.match(text)
	return image, level < len(x)
}

// match returns the image that a cell names, and the first level of the index at
// which it does. The level is len(x) if the cell names no image.
func (x imageIndex) match(text string) (image, level int) {
	key := path.Clean(strings.ReplaceAll(strings.TrimSpace(text), `\`, "/"))
	for level, images := range x {
		if level == 1 {
			key = cell.Fold(key)
		}
		if image, found := images[key]; found {
			return image, level
		}
	}
	return 0, len(x)
}

// bestColumn returns the column that names most different images, and most
// closely, or -1 if none names any.
func (x imageIndex) bestColumn(rows []format.Row, width int) int {
	best := -1
	bestScore := 0
	for j := range width {
		seen := map[int]bool{}
		score := 0
		for _, r := range rows {
			if image, level := x.match(r.Cell(j)); level < len(x) && !seen[image] {
				seen[image] = true
				score += len(x) - level
			}
		}
		if score > bestScore {
			best = j
			bestScore = score
		}
	}
	return best
}
