package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/hushknn/hushknn/internal/backoff"
)

const (
	attempts = 3 // each of which holds the SDK's own three

	// An attempt is given up as stalled after this long, and a second more for every slowestRate bytes.
	stallTimeout = 30 * time.Second
	slowestRate  = 16 << 10

	pageSize    = 1000
	mostListed  = 1 << 24
	longestName = 64
)

// A bucket is a [Store] in S3.
type bucket struct {
	client    *s3.Client
	options   *s3Options
	name      string
	prefix    string // of every key: empty, or a folder and a slash
	location  string
	mostPages int
}

func openS3(ctx context.Context, u *url.URL) (Store, error) {
	query := u.Query()
	endpoint, err := url.Parse(query.Get("endpoint"))
	if err != nil || endpoint.User != nil {
		return nil, errBadURL
	}
	if u.Host == "" {
		return nil, errors.New("the store's URL names no bucket; write s3://bucket/folder")
	}
	folder := strings.Trim(path.Join(u.Path, query.Get("prefix")), "/")
	b := &bucket{name: u.Host, location: "s3://" + path.Join(u.Host, folder), mostPages: mostListed / pageSize}
	if folder != "" {
		b.prefix = folder + "/"
	}
	if endpoint.Host != "" {
		b.location += " at " + endpoint.Host
	}
	b.options, err = parseS3Options(query)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.location, err)
	}
	b.client, err = b.options.newClient(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.location, err)
	}
	return b, nil
}

func (b *bucket) key(name string) *string { return new(b.prefix + name) }

func (b *bucket) Location() string { return b.location }
func (b *bucket) Readers() int     { return 32 }
func (b *bucket) Close() error     { return nil }

func (b *bucket) Get(ctx context.Context, name string, limit int, buf []byte) ([]byte, error) {
	err := b.try(ctx, limit, func(ctx context.Context) error {
		object, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: b.key(name)})
		if err != nil {
			return err
		}
		defer object.Body.Close()
		size := int64(-1)
		if object.ContentLength != nil {
			size = *object.ContentLength
		}
		buf, err = read(object.Body, size, limit, buf)
		return err
	})
	return buf, err
}

func (b *bucket) Put(ctx context.Context, name string, data []byte) error {
	return b.write(ctx, name, data, false)
}

func (b *bucket) Commit(ctx context.Context, name string, data []byte) error {
	return b.write(ctx, name, data, true)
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
		if ifAbsent {
			request.IfNoneMatch = new("*")
		}
		_, err := b.client.PutObject(ctx, request)
		return err
	})
}

func (b *bucket) List(ctx context.Context, folder string) ([]string, error) {
	var names []string
	request := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: b.key(folder + "/"), MaxKeys: new(int32(pageSize))}
	for range b.mostPages {
		var page *s3.ListObjectsV2Output
		err := b.try(ctx, 0, func(ctx context.Context) (err error) {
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
		request.ContinuationToken = page.NextContinuationToken
		if aws.ToString(request.ContinuationToken) == "" {
			return names, nil
		}
		if len(names) > mostListed {
			break
		}
	}
	return nil, fmt.Errorf("%s: the listing does not end within %d files", b.location, mostListed)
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

// try makes a request that moves about size bytes, and repeats it after a failure that may pass.
// The SDK repeats requests too, but not one that stalls or whose reply breaks off.
func (b *bucket) try(ctx context.Context, size int, request func(context.Context) error) error {
	pause := backoff.Backoff{First: 300 * time.Millisecond, Max: time.Second}
	for attempt := 1; ; attempt++ {
		limited, cancel := context.WithTimeout(ctx, stallTimeout+time.Duration(size/slowestRate)*time.Second)
		err := request(limited)
		cancel()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case isAbsent(err):
			return fmt.Errorf("%s: %w: %w", b.location, fs.ErrNotExist, plain(err))
		case errorCode(err) == "PreconditionFailed":
			return fmt.Errorf("%s: %w: %w", b.location, fs.ErrExist, plain(err))
		case attempt == attempts || !isTemporary(err):
			return fmt.Errorf("%s: %w", b.location, plain(err))
		}
		if err := pause.Wait(ctx); err != nil {
			return err
		}
	}
}

// plain returns the server's own words, if it replied, without the request's particulars.
func plain(err error) error {
	if reply, ok := errors.AsType[smithy.APIError](err); ok {
		return reply
	}
	return err
}

// errorCode returns the server's name for a failure, or "" if it gave none.
func errorCode(err error) string {
	if reply, ok := errors.AsType[smithy.APIError](err); ok {
		return reply.ErrorCode()
	}
	return ""
}

func isAbsent(err error) bool {
	switch errorCode(err) {
	case "NoSuchBucket", "NoSuchKey", "NotFound", "ObjectNotInActiveTierError":
		return true
	case "": // the reply's body, if there was one, could not be read
		reply, replied := errors.AsType[*smithyhttp.ResponseError](err)
		return replied && reply.HTTPStatusCode() == http.StatusNotFound
	}
	return false
}

func isTemporary(err error) bool {
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded) ||
		errorCode(err) == "ConditionalRequestConflict" ||
		retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
}
