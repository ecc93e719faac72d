package store

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/hushknn/hushknn/internal/backoff"
)

const (
	// An attempt is given up as stalled after this long, and a second more for every slowestRate bytes that the link
	// has to carry meanwhile.
	stallTimeout = 30 * time.Second
	slowestRate  = 16 << 10

	pageBytes   = 300 * pageSize // about
	pageSize    = 1000
	mostListed  = 1 << 24
	longestName = 64
)

// A bucket is a [Store] in S3.
type bucket struct {
	client         *s3.Client
	options        *s3Options
	name           string
	prefix         string // of every key: empty, or a folder and a slash
	location       string
	formerLocation string
	mostPages      int

	link     link
	pause    backoff.Backoff // of which each request takes a copy
	patience time.Duration   // with a server that asks for fewer requests
}

func openS3(ctx context.Context, u *url.URL) (Store, error) {
	b, err := parseS3URL(u)
	if err != nil {
		return nil, err
	}
	b.client, err = b.options.newClient(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.formerLocation, err)
	}
	// The client has the endpoint wherever it came from: the URL, the environment or a profile.
	endpoint, err := url.Parse(aws.ToString(b.client.Options().BaseEndpoint))
	if err != nil {
		return nil, fmt.Errorf("%s: the endpoint in AWS_ENDPOINT_URL, AWS_ENDPOINT_URL_S3 or the profile is not a URL", b.location)
	}
	if endpoint.Host != "" {
		b.location += " at " + path.Join(endpoint.Host, endpoint.Path)
	}
	return b, nil
}

// parseS3URL returns a bucket that has no client yet, and whose location lacks the endpoint.
func parseS3URL(u *url.URL) (*bucket, error) {
	// u.Query would drop a malformed parameter in silence. If that were the endpoint, the requests would go to Amazon.
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, errors.New("the query of the store's URL is malformed; put & between parameters, and write ; as %3B and % as %25")
	}
	endpoint, err := url.Parse(query.Get("endpoint"))
	if err != nil || endpoint.User != nil {
		return nil, errBadURL
	}
	if u.Host == "" {
		return nil, errors.New("the store's URL names no bucket; write s3://bucket/folder")
	}
	folder := strings.Trim(path.Join(u.Path, query.Get("prefix")), "/")
	place := "s3://" + path.Join(u.Host, folder)
	b := &bucket{
		name:           u.Host,
		location:       place,
		formerLocation: place,
		mostPages:      mostListed / pageSize,
		link:           link{grace: stallTimeout, slowestRate: slowestRate},
		pause:          backoff.Backoff{First: 300 * time.Millisecond, Max: 5 * time.Second},
		patience:       time.Minute,
	}
	if folder != "" {
		b.prefix = folder + "/"
	}
	if endpoint.Host != "" {
		b.formerLocation += " at " + endpoint.Host
	}
	b.options, err = parseS3Options(query)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.formerLocation, err)
	}
	return b, nil
}

func (b *bucket) key(name string) *string { return new(b.prefix + name) }

func (b *bucket) Location() string       { return b.location }
func (b *bucket) FormerLocation() string { return b.formerLocation }
func (b *bucket) Remote() bool           { return true }
func (b *bucket) Readers() int           { return 32 }
func (b *bucket) Close() error           { return nil }

func (b *bucket) Get(ctx context.Context, name string, limit int, buf []byte) ([]byte, error) {
	longest := -1
	for range attempts {
		var sized bool
		err := b.try(ctx, limit, func(ctx context.Context) (err error) {
			buf, sized, err = b.getOnce(ctx, name, limit, buf)
			return err
		})
		// A reply with no length may end by closing the connection, and then nothing shows that it broke off. So it is
		// believed only if it comes twice, or is as long as a caller expects who asks for a byte to spare.
		if err != nil || sized || len(buf) >= limit-1 || len(buf) == longest {
			return buf, err
		}
		longest = max(longest, len(buf))
	}
	return nil, fmt.Errorf("%s: the replies for %s keep breaking off; try again", b.location, name)
}

// getOnce also reports whether the reply gave its length.
func (b *bucket) getOnce(ctx context.Context, name string, limit int, buf []byte) (_ []byte, sized bool, err error) {
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: b.key(name)})
	if err != nil {
		return buf, false, err
	}
	defer object.Body.Close()
	if size := aws.ToInt64(object.ContentLength); size > 0 {
		buf, err = read(object.Body, size, limit, buf)
		return buf, true, err
	}
	data, err := io.ReadAll(io.LimitReader(object.Body, int64(limit)))
	return append(buf[:0], data...), false, err
}

func (b *bucket) Put(ctx context.Context, name string, data []byte) error {
	return b.write(ctx, name, data, false)
}

func (b *bucket) Commit(ctx context.Context, name string, data []byte) error {
	return b.write(ctx, name, data, true)
}

func (b *bucket) Replace(ctx context.Context, name string, data []byte) error {
	return b.write(ctx, name, data, false)
}

func (b *bucket) write(ctx context.Context, name string, data []byte, ifAbsent bool) error {
	return b.try(ctx, len(data), func(ctx context.Context) error {
		request := &s3.PutObjectInput{
			Bucket:               &b.name,
			Key:                  b.key(name),
			Body:                 bytes.NewReader(data),
			ContentType:          new("application/octet-stream"),
			ServerSideEncryption: b.options.encryption,
			SSEKMSKeyId:          optional(b.options.kmsKeyID),
		}
		b.addChecksum(request, data)
		if ifAbsent {
			request.IfNoneMatch = new("*")
		}
		_, err := b.client.PutObject(ctx, request)
		return err
	})
}

// addChecksum has the server refuse an upload that was altered on the way. The checksum goes in a header. Left to
// itself the SDK would send one in a trailer, in the aws-chunked encoding, which some servers refuse and others store.
func (b *bucket) addChecksum(request *s3.PutObjectInput, data []byte) {
	if b.options.requestChecksums == aws.RequestChecksumCalculationWhenSupported {
		sum := binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(data))
		request.ChecksumCRC32 = new(base64.StdEncoding.EncodeToString(sum))
		return
	}
	sum := md5.Sum(data) // the one that every server knows; no secret rests on it
	request.ContentMD5 = new(base64.StdEncoding.EncodeToString(sum[:]))
}

func (b *bucket) List(ctx context.Context, folder string) ([]string, error) {
	var names []string
	request := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: b.key(folder + "/"), MaxKeys: new(int32(pageSize))}
	for range b.mostPages {
		var page *s3.ListObjectsV2Output
		err := b.try(ctx, pageBytes, func(ctx context.Context) (err error) {
			page, err = b.client.ListObjectsV2(ctx, request)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, file := range page.Contents {
			if name := strings.TrimPrefix(aws.ToString(file.Key), *request.Prefix); len(name) <= longestName {
				names = append(names, name)
			}
		}
		if isLast(page) {
			return names, nil
		}
		if !turnPage(request, page) {
			return nil, fmt.Errorf("%s cuts its listing short and gives no way to go on; use a server that supports ListObjectsV2",
				b.location)
		}
		if len(names) > mostListed {
			break
		}
	}
	return nil, fmt.Errorf("%s: the listing does not end within %d files", b.location, mostListed)
}

// isLast goes by the token only if the server does not say.
func isLast(page *s3.ListObjectsV2Output) bool {
	if page.IsTruncated != nil {
		return !*page.IsTruncated
	}
	return aws.ToString(page.NextContinuationToken) == ""
}

// turnPage makes a request ask for what follows a page: by its token, or else by its last key. It reports whether it could.
func turnPage(request *s3.ListObjectsV2Input, page *s3.ListObjectsV2Output) bool {
	request.ContinuationToken = optional(aws.ToString(page.NextContinuationToken))
	if request.ContinuationToken != nil {
		return true
	}
	if len(page.Contents) == 0 {
		return false
	}
	before := aws.ToString(request.StartAfter)
	request.StartAfter = page.Contents[len(page.Contents)-1].Key
	return aws.ToString(request.StartAfter) > before
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	err := b.try(ctx, 0, func(ctx context.Context) error {
		_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: b.key(name)})
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
