package ledger

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"time"

	"github.com/hushknn/hushknn/internal/disk"
)

const (
	version = 1
	// AuditFile is the log's name in a state directory.
	AuditFile = "audit.jsonl"
)

// The events of the audit log.
const (
	Admitted = "admitted"
	Refused  = "refused"
	Loaded   = "loaded" // the slave has started or reloaded
	NewTerms = "terms"  // it has taken up another federation file
	Tuning   = "tuning" // it has begun a run of tuning or evaluation
)

// An Entry describes a request, or what a slave serves. Logs are stored, so a field keeps its name and its meaning.
type Entry struct {
	Master   string `json:"master"`   // its ID
	Batch    string `json:"batch"`    // the master's run and the batch's number, which are the same at every site
	Protocol string `json:"protocol"` // or calibrate, or tune
	Queries  int    `json:"queries"`

	Asker   string `json:"asker,omitempty"`    // the name of the site that asked, or master
	AskerID string `json:"asker_id,omitempty"` // the ID of its key
	Token   string `json:"token,omitempty"`    // the name of the client's token, on the asker's word
	File    string `json:"file,omitempty"`     // the hash of the federation file's settings
	K       int    `json:"k,omitempty"`
	Data    uint64 `json:"data,omitempty"` // the version of what is served, which rises at each start and reload

	// Served, on a Loaded event, is how many rows or averages that version has.
	Served int `json:"served,omitempty"`
	// PreviousFile and Weaker, on a NewTerms event, are the last file's hash and the ways in which the new one discloses more.
	PreviousFile string   `json:"previous_file,omitempty"`
	Weaker       []string `json:"weaker,omitempty"`
}

// account names the asker's count.
func (e Entry) account() string {
	if e.AskerID == e.Master {
		return ""
	}
	return e.AskerID
}

// A Record is a line of the audit log.
type Record struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"` // in UTC
	Event   string    `json:"event"`
	Entry
	// Reason is the kind of a refusal.
	Reason string `json:"reason,omitempty"`
	// Omitted counts the refusals that this line stands for, when they come too fast to be logged. Its Entry is then blank.
	Omitted int `json:"omitted,omitempty"`
}

// An auditLog is the open file.
type auditLog struct {
	file    *os.File
	midLine bool // it ends in part of a line, after a power cut or a full disk
}

func openAudit(path string) (*auditLog, error) {
	file, err := disk.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND)
	if err != nil {
		return nil, err
	}
	last := []byte{'\n'}
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil && size > 0 {
		_, err = file.ReadAt(last, size-1)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &auditLog{file: file, midLine: last[0] != '\n'}, nil
}

func (a *auditLog) append(r Record) error {
	r.Version = version
	r.Time = time.Now().UTC()
	var line bytes.Buffer
	if a.midLine {
		line.WriteByte('\n')
	}
	if err := json.NewEncoder(&line).Encode(r); err != nil {
		return err
	}
	n, err := a.file.Write(line.Bytes())
	if n > 0 {
		a.midLine = line.Bytes()[n-1] != '\n'
	}
	return err
}

// ReadAudit visits the records of a log, and counts the lines that are none, such as one that a crash cut short.
func ReadAudit(r io.Reader, visit func(Record)) (damaged int, err error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		var record Record
		err := json.Unmarshal(line, &record)
		switch {
		case len(line) == 0:
		case record.Version > version:
			return damaged, errors.New("the log is from a newer release; upgrade this program")
		case err != nil || record.Version < 1:
			damaged++
		default:
			visit(record)
		}
	}
	return damaged, lines.Err()
}
