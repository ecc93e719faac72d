package vault

import (
	"errors"
	"fmt"
	"math"

	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault/internal/block"
)

// An object that opens was written by a holder of the key, but that may have been a faulty program. The checks in this
// file come straight after decoding, and cover what the rest of the package takes for granted.

func (m *manifest) validate() error {
	if m.since < 1 || m.since > m.Version {
		return fmt.Errorf("the key cannot have come at version %d", m.since)
	}
	if m.Next < 0 || m.Next > maxSerial {
		return errors.New("the next serial is out of range")
	}
	free := 0 // the first serial that the segments so far cannot hold
	for _, e := range m.Segments {
		if e.Base < free || e.Base > m.Next || e.Rows < 1 || e.Rows > m.Next-e.Base {
			return errors.New("the segments overlap, or are out of range")
		}
		free = e.Base + e.Rows
	}
	return nil
}

// validate is looser than [table.Schema.Validate], which may refuse names that an earlier release has stored.
func (s *settings) validate() error {
	schema := s.Schema
	switch {
	case schema == nil:
		return errors.New("no schema")
	case schema.Dimensions < 0 || schema.Dimensions > table.MaxColumns || (schema.Dimensions == 0) == (len(schema.Columns) == 0):
		return errors.New("the schema needs either columns or dimensions")
	case len(schema.Means) != len(schema.Deviations) || len(schema.Means) != 0 && len(schema.Means) != schema.Dimensions:
		return errors.New("the schema's means and deviations do not fit its dimensions")
	case s.LSH != nil && min(s.LSH.Functions, s.LSH.Bits, s.LSH.Divisions) < 1:
		return errors.New("the parameters of LSH are incomplete")
	}
	return s.Options.validate()
}

func (seg *segment) validateIndex() error {
	if len(seg.Blocks) == 0 || seg.Unlabelled < 0 || seg.Unlabelled > seg.Rows {
		return errors.New("the index does not fit its segment")
	}
	last := -1
	for _, p := range seg.Pages {
		if p.First <= last || p.First >= seg.end-seg.Base {
			return errors.New("the pages are out of order, or beyond their segment")
		}
		last = p.First
	}
	return nil
}

// validateBlock also drops any labels or ids that the vault has no use for, so that all its blocks have the same fields.
func (s *snapshot) validateBlock(seg *segment, b *block.Block) error {
	schema := s.settings.Schema
	numbers, categories := b.Rows.Width()
	if numbers != s.numbers || categories != s.categories {
		return errors.New("the rows do not fit the schema")
	}
	if schema.Label == "" {
		b.Labels = nil
	}
	if !s.settings.Named {
		b.IDs = nil
	}
	if schema.Label != "" && len(b.Labels) != b.Len() || s.settings.Named && len(b.IDs) != b.Len() {
		return errors.New("the rows lack their labels or ids")
	}
	serials := uint32(seg.end - seg.Base)
	for _, serial := range b.Serials {
		if serial >= serials {
			return errors.New("a row is beyond its segment")
		}
	}
	if schema.Regress {
		return nil
	}
	classes := float64(len(schema.Classes))
	for _, label := range b.Labels {
		if !(label >= 0 && label < classes) && !math.IsNaN(label) {
			return errors.New("a label is none of the classes")
		}
	}
	return nil
}
