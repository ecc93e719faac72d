package parquet

// A file can be far smaller than its values in four ways: a page is compressed, a
// run of equal values is stored once, a dictionary stands in for long values, and a
// value shares a prefix with the one before. All four count towards the limit on expansion.

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go"
	metadata "github.com/parquet-go/parquet-go/format"

	"github.com/hushknn/hushknn/table/internal/format"
)

var errExpansion = fmt.Errorf("%w and without dictionary or delta coding, or as CSV", format.ErrExpansion)

// checkSize adds up what some columns unpack to, before parquet-go, which believes a file, allocates that much.
func checkSize(file *parquet.File, name string, columns []*column) error {
	left := budget(format.ExpansionLimit(file.Size()))
	for i := range file.RowGroups() {
		for _, c := range columns {
			err := left.spendChunk(file, i, c.leaf)
			if errors.Is(err, errExpansion) {
				return fmt.Errorf("%s: %w", name, err)
			} else if err != nil {
				return c.wrap(name, err)
			}
		}
	}
	return nil
}

// A budget is how many more bytes a file may unpack to.
type budget int64

func (b *budget) spend(bytes int64) error {
	if bytes > int64(*b) {
		return errExpansion
	}
	*b -= budget(bytes)
	return nil
}

// spendChunk spends the size of one column in one row group.
func (b *budget) spendChunk(file *parquet.File, group int, leaf *parquet.Column) (err error) {
	defer onPanic(&err, errPage)
	chunk := file.Metadata().RowGroups[group].Columns[leaf.Index()]
	if err := checkMethod(chunk.MetaData.Codec); err != nil {
		return err
	}
	if chunk.FilePath != "" {
		return errors.New("its values are in another file; give that file instead")
	}
	isText := leaf.Type().Kind() == parquet.ByteArray
	coded := 0 // pages that refer to a dictionary
	err = eachPage(file, chunk.MetaData, func(p *page) error {
		size := max(1, int64(p.UncompressedPageSize), p.values()*valueBytes(leaf.Type()))
		if err := b.spend(size); err != nil {
			return err
		}
		encoding := p.encoding()
		switch {
		case isText && (encoding == metadata.PlainDictionary || encoding == metadata.RLEDictionary): //nolint:staticcheck // older files have it
			coded++
		case isText && encoding == metadata.DeltaByteArray:
			return b.spendPrefixes(p, leaf)
		}
		return nil
	})
	if err != nil || coded == 0 {
		return err
	}
	return b.spendDictionary(file.RowGroups()[group].ColumnChunks()[leaf.Index()], coded)
}

// valueBytes returns the plain size of a value. For text, that leaves out all but its length.
func valueBytes(t parquet.Type) int64 {
	switch t.Kind() {
	case parquet.Int32, parquet.Float, parquet.ByteArray:
		return 4
	case parquet.Int64, parquet.Double:
		return 8
	case parquet.Int96:
		return 12
	case parquet.FixedLenByteArray:
		return int64(max(1, t.Length()))
	}
	return 1
}

// spendPrefixes spends the bytes that the values of a delta-coded page take over from those before them.
func (b *budget) spendPrefixes(p *page, leaf *parquet.Column) error {
	lengths, err := p.prefixLengths(leaf)
	if err != nil {
		return errPage
	}
	var total int64
	for _, length := range lengths {
		total += int64(max(0, length))
	}
	return b.spend(total)
}

// spendDictionary spends the bytes of text that a chunk's dictionary stands in for, in so many pages.
func (b *budget) spendDictionary(chunk parquet.ColumnChunk, count int) error {
	pages := chunk.Pages()
	defer pages.Close()
	for count > 0 {
		p, err := pages.ReadPage()
		if err != nil {
			return errPage
		}
		var total int64
		if p.Dictionary() != nil {
			count--
			total = codedBytes(p)
		}
		parquet.Release(p)
		if err := b.spend(total); err != nil {
			return err
		}
	}
	return nil
}

// codedBytes adds up the lengths of the dictionary's entries to which a page refers.
func codedBytes(p parquet.Page) (total int64) {
	entries := p.Dictionary().Page().Data()
	_, offsets := entries.ByteArray()
	indexes := p.Data()
	for _, i := range indexes.Int32() {
		total += int64(offsets[i+1] - offsets[i])
	}
	return total
}
