package parquet

import (
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	metadata "github.com/parquet-go/parquet-go/format"

	"github.com/hushknn/hushknn/table/internal/cell"
)

// A page is a page as the file stores it, so that it can be measured before it is decoded.
type page struct {
	metadata.PageHeader
	body *io.SectionReader
}

// eachPage visits the pages of a column chunk, in order.
func eachPage(file *parquet.File, chunk metadata.ColumnMetaData, visit func(*page) error) error {
	start := chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		start = chunk.DictionaryPageOffset
	}
	end := min(start+chunk.TotalCompressedSize, file.Size())
	for start < end {
		header, length, err := readPageHeader(io.NewSectionReader(file, start, end-start))
		if err != nil || header.CompressedPageSize < 0 {
			return errPage
		}
		start += int64(length)
		p := &page{PageHeader: header, body: io.NewSectionReader(file, start, int64(header.CompressedPageSize))}
		start += p.body.Size()
		if start > end || p.Type != metadata.DictionaryPage && p.values() > chunk.NumValues {
			return errPage
		}
		if err := visit(p); err != nil {
			return err
		}
	}
	return nil
}

// readPageHeader decodes from a window of bytes, so that no length in the header can exceed it.
func readPageHeader(r *io.SectionReader) (header metadata.PageHeader, length int, err error) {
	for _, size := range []int64{512, 4 * cell.MaxBytes} { // a header may quote the least and greatest cell twice
		window := make([]byte, min(size, r.Size()))
		_, err = r.ReadAt(window, 0)
		if err != nil {
			break
		}
		fields := new(thrift.CompactProtocol).NewReaderFromBytes(window)
		err = thrift.NewDecoder(fields).Decode(&header)
		if err == nil {
			return header, fields.BytesRead(), nil
		}
	}
	return header, 0, err
}

// values returns how many values the page claims to have, with its nulls.
func (p *page) values() int64 {
	return int64(max(p.DataPageHeader.V.NumValues, p.DataPageHeaderV2.V.NumValues, p.DictionaryPageHeader.V.NumValues))
}

// encoding returns how the values are stored. Those of a dictionary are plain.
func (p *page) encoding() metadata.Encoding {
	switch p.Type {
	case metadata.DataPage:
		return p.DataPageHeader.V.Encoding
	case metadata.DataPageV2:
		return p.DataPageHeaderV2.V.Encoding
	}
	return metadata.Plain
}

// prefixLengths returns, for a delta-coded page of text, how many bytes each value shares with the one before.
func (p *page) prefixLengths(leaf *parquet.Column) ([]int32, error) {
	data, err := p.encodedValues(leaf)
	if err != nil || len(data) == 0 {
		return nil, err
	}
	// The lengths start with two sizes and a count, and parquet-go makes room for that count.
	var count uint64
	rest := data
	for range 3 {
		var size int
		count, size = binary.Uvarint(rest)
		rest = rest[max(0, size):]
	}
	if count > uint64(p.values()) {
		return nil, errPage
	}
	return parquet.DeltaBinaryPacked.DecodeInt32(nil, data)
}

// encodedValues returns the body of a data page, decompressed and without the levels that mark its nulls and lists.
func (p *page) encodedValues(leaf *parquet.Column) ([]byte, error) {
	data, err := io.ReadAll(p.body)
	if err != nil {
		return nil, err
	}
	room := make([]byte, p.UncompressedPageSize)
	if p.Type == metadata.DataPageV2 { // whose levels are not compressed
		header := p.DataPageHeaderV2.V
		data = data[header.RepetitionLevelsByteLength+header.DefinitionLevelsByteLength:]
		if header.IsCompressed.Valid && !header.IsCompressed.V {
			return data, nil
		}
		return leaf.Compression().Decode(room, data)
	}
	data, err = leaf.Compression().Decode(room, data)
	if err != nil || leaf.MaxDefinitionLevel() == 0 {
		return data, err
	}
	return data[4+le.Uint32(data):], nil // text is never read from lists, so there is only one run of levels
}
