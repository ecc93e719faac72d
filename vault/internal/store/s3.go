package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcerrors"

	"github.com/hushknn/hushknn/internal/backoff"
)

const (
	attempts = 3 // each of which holds the SDK's own three

	// An attempt is given up as stalled after this long, and a second more for every slowestRate bytes.
	patience    = 30 * time.Second
	slowestRate = 16 << 10

	pageSize    = 1000
	mostListed  = 1 << 24
	longestName = 64
)

// A bucket is a [Store] in S3.
type bucket struct {
	*blob.Bucket
	client       *s3.Client
	name, prefix string
	location     string
	mostPages    int
}

func openS3(ctx context.Context, u *url.URL) (Store, error) {
	query := u.Query()
	folder := strings.Trim(path.Join(u.Path, query.Get("prefix")), "/")
	query.Del("prefix")
	location := "s3://" + path.Join(u.Host, folder)
	if endpoint, err := url.Parse(query.Get("endpoint")); err != nil || endpoint.User != nil {
		return nil, errBadURL
	} else if endpoint.Host != "" {
		location += " at " + endpoint.Host
		// Servers other than Amazon's seldom have a host name for each bucket.
		if !query.Has("use_path_style") && !query.Has("s3ForcePathStyle") {
			query.Set("use_path_style", "true")
		}
	}
	// Everything fetched is authenticated, so the SDK's checksums would only cost time.
	if !query.Has("response_checksum_validation") {
		query.Set("response_checksum_validation", "when_required")
	}
	b := &bucket{name: u.Host, location: location, mostPages: mostListed / pageSize}
	if err := b.open(ctx, query); err != nil {
		return nil, fmt.Errorf("%s: %w", location, cmp.Or(errors.Unwrap(err), err)) // gocloud's own layer quotes the whole URL
	}
	if folder != "" {
		b.prefix = folder + "/"
		b.Bucket = blob.PrefixedBucket(b.Bucket, b.prefix)
	}
	return b, nil
}

// open falls back on the region that servers assume when they have been given none.
func (b *bucket) open(ctx context.Context, query url.Values) (err error) {
	b.Bucket, err = new(s3blob.URLOpener).OpenBucketURL(ctx, &url.URL{Scheme: "s3", Host: b.name, RawQuery: query.Encode()})
	if err != nil || !b.As(&b.client) || b.client.Options().Region != "" {
		return err
	}
	b.Close()
	query.Set("region", "us-east-1")
	return b.open(ctx, query)
}

func (b *bucket) Location() string { return b.location }
func (b *bucket) Readers() int     { return 32 }

func (b *bucket) Get(ctx context.Context, name string, limit int, buf []byte) ([]byte, error) {
	err := b.try(ctx, limit, func(ctx context.Context) error {
		r, err := b.NewReader(ctx, name, nil)
		if err != nil {
			return err
		}
		defer r.Close()
		buf, err = read(r, r.Size(), limit, buf)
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
		return b.WriteAll(ctx, name, data, &blob.WriterOptions{ContentType: "application/octet-stream", IfNotExist: ifAbsent})
	})
}

// List uses the SDK's client, because gocloud's listing panics if the server leaves a field out.
func (b *bucket) List(ctx context.Context, folder string) ([]string, error) {
	var names []string
	request := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: new(b.prefix + folder + "/"), MaxKeys: new(int32(pageSize))}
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
		if request.ContinuationToken = page.NextContinuationToken; aws.ToString(request.ContinuationToken) == "" {
			return names, nil
		}
		if len(names) > mostListed {
			break
		}
	}
	return nil, fmt.Errorf("%s: the listing does not end within %d files", b.location, mostListed)
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	err := b.try(ctx, 0, func(ctx context.Context) error { return b.Bucket.Delete(ctx, name) })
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
		limited, cancel := context.WithTimeout(ctx, patience+time.Duration(size/slowestRate)*time.Second)
		err := request(limited)
		cancel()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case gcerrors.Code(err) == gcerrors.NotFound:
			return fmt.Errorf("%s: %w: %w", b.location, fs.ErrNotExist, plain(err))
		case gcerrors.Code(err) == gcerrors.FailedPrecondition:
			return fmt.Errorf("%s: %w: %w", b.location, fs.ErrExist, plain(err))
		case attempt == attempts || !mayPass(err):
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

func mayPass(err error) bool {
	reply, replied := errors.AsType[smithy.APIError](err)
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded) ||
		replied && reply.ErrorCode() == "ConditionalRequestConflict" ||
		retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
}
