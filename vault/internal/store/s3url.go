package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// defaultRegion is what servers assume when they have been given none.
const defaultRegion = "us-east-1"

// s3Options are the query parameters of an s3:// URL, which 'vault help stores' lists.
type s3Options struct {
	region   string
	endpoint string
	profile  string

	anonymous    bool
	pathStyle    bool
	accelerate   bool
	disableHTTPS bool
	dualStack    bool
	fips         bool

	encryption types.ServerSideEncryption
	kmsKeyID   string

	requestChecksums  aws.RequestChecksumCalculation
	responseChecksums aws.ResponseChecksumValidation
	retryTokens       int64

	role        string
	roleOptions roleOptions
}

type roleOptions struct {
	sessionName string
	externalID  string
	tokenFile   string
	duration    time.Duration
}

// parseS3Options quotes no value in its errors, since one might be a secret.
func parseS3Options(query url.Values) (*s3Options, error) {
	o := &s3Options{
		// Servers other than Amazon's seldom have a host name for each bucket.
		pathStyle: query.Get("endpoint") != "",
		// An upload has a checksum either way: see addChecksum.
		requestChecksums: aws.RequestChecksumCalculationWhenRequired,
		// Everything fetched is authenticated, so the SDK's checksums would only cost time.
		responseChecksums: aws.ResponseChecksumValidationWhenRequired,
	}
	var fixedHost bool
	texts := map[string]*string{
		"prefix":                  new(string), // parseS3URL has made it part of the folder
		"region":                  &o.region,
		"endpoint":                &o.endpoint,
		"profile":                 &o.profile,
		"kmskeyid":                &o.kmsKeyID,
		"role":                    &o.role,
		"role_session_name":       &o.roleOptions.sessionName,
		"role_external_id":        &o.roleOptions.externalID,
		"web_identity_token_file": &o.roleOptions.tokenFile,
		"awssdk":                  new(string), // accepted, and without effect
	}
	switches := map[string]*bool{
		"anonymous":          &o.anonymous,
		"use_path_style":     &o.pathStyle,
		"s3ForcePathStyle":   &o.pathStyle,
		"hostname_immutable": &fixedHost,
		"accelerate":         &o.accelerate,
		"disable_https":      &o.disableHTTPS,
		"dualstack":          &o.dualStack,
		"fips":               &o.fips,
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		value := query.Get(name)
		var err error
		switch {
		case texts[name] != nil:
			*texts[name] = value
		case switches[name] != nil:
			*switches[name], err = strconv.ParseBool(value)
		case name == "role_duration":
			o.roleOptions.duration, err = time.ParseDuration(value)
		case name == "rate_limiter_capacity":
			o.retryTokens, err = strconv.ParseInt(value, 10, 32)
		case name == "ssetype":
			o.encryption, err = parseEncryption(value)
		case name == "request_checksum_calculation":
			o.requestChecksums, err = choose(value, requestChecksums)
		case name == "response_checksum_validation":
			o.responseChecksums, err = choose(value, responseChecksums)
		default:
			return nil, fmt.Errorf("unknown query parameter %q; 'vault help stores' lists them", name)
		}
		if err != nil {
			return nil, fmt.Errorf("the query parameter %q cannot have that value; 'vault help stores' lists what it takes", name)
		}
	}
	if fixedHost && o.endpoint != "" {
		o.pathStyle = true
	}
	return o, o.checkRole()
}

var (
	requestChecksums = map[string]aws.RequestChecksumCalculation{
		"when_supported": aws.RequestChecksumCalculationWhenSupported,
		"when_required":  aws.RequestChecksumCalculationWhenRequired,
	}
	responseChecksums = map[string]aws.ResponseChecksumValidation{
		"when_supported": aws.ResponseChecksumValidationWhenSupported,
		"when_required":  aws.ResponseChecksumValidationWhenRequired,
	}
)

var errNoSuchChoice = errors.New("no such choice")

// choose looks a value up, whatever its case.
func choose[T any](value string, choices map[string]T) (T, error) {
	choice, known := choices[strings.ToLower(value)]
	if !known {
		return choice, errNoSuchChoice
	}
	return choice, nil
}

func parseEncryption(value string) (types.ServerSideEncryption, error) {
	choices := make(map[string]types.ServerSideEncryption)
	for _, kind := range types.ServerSideEncryptionAes256.Values() {
		choices[strings.ToLower(string(kind))] = kind
	}
	return choose(value, choices)
}

func (o *s3Options) checkRole() error {
	switch {
	case o.role == "" && o.roleOptions != roleOptions{}:
		return errors.New("role_session_name, role_external_id, " +
			"role_duration and web_identity_token_file need the query parameter role")
	case o.role == "":
		return nil
	case !strings.HasPrefix(o.role, "arn:"):
		return errors.New("the query parameter role must be an ARN, which starts with arn")
	case o.anonymous:
		return errors.New("the query parameters role and anonymous exclude each other")
	case o.roleOptions.tokenFile != "" && o.roleOptions.externalID != "":
		return errors.New("the query parameters web_identity_token_file and role_external_id exclude each other")
	}
	return nil
}

// newClient takes from the SDK's usual places whatever the options leave open.
func (o *s3Options) newClient(ctx context.Context) (*s3.Client, error) {
	settings, err := config.LoadDefaultConfig(ctx, func(load *config.LoadOptions) error {
		load.Region = o.region
		load.SharedConfigProfile = o.profile
		load.RequestChecksumCalculation = o.requestChecksums
		load.ResponseChecksumValidation = o.responseChecksums
		load.Retryer = o.newRetryer
		if o.anonymous {
			load.Credentials = aws.AnonymousCredentials{}
		}
		if o.dualStack {
			load.UseDualStackEndpoint = aws.DualStackEndpointStateEnabled
		}
		if o.fips {
			load.UseFIPSEndpoint = aws.FIPSEndpointStateEnabled
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	settings.Region = cmp.Or(settings.Region, defaultRegion)
	if o.role != "" {
		settings.Credentials = aws.NewCredentialsCache(o.assumeRole(sts.NewFromConfig(settings)))
	}
	return s3.NewFromConfig(settings, func(client *s3.Options) {
		client.UsePathStyle = o.pathStyle
		client.UseAccelerate = o.accelerate
		client.EndpointOptions.DisableHTTPS = o.disableHTTPS
		if o.endpoint != "" {
			client.BaseEndpoint = &o.endpoint
			// These two choose among Amazon's endpoints, and the SDK refuses them beside any other.
			client.EndpointOptions.UseDualStackEndpoint = aws.DualStackEndpointStateDisabled
			client.EndpointOptions.UseFIPSEndpoint = aws.FIPSEndpointStateDisabled
		}
	}), nil
}

// newRetryer lifts the SDK's quota on retries unless the URL sets one, since many requests at once would exhaust it.
func (o *s3Options) newRetryer() aws.Retryer {
	return retry.NewStandard(func(standard *retry.StandardOptions) {
		standard.Retryables = retryables
		standard.RateLimiter = ratelimit.None
		if o.retryTokens > 0 {
			standard.RateLimiter = ratelimit.NewTokenRateLimit(uint(o.retryTokens))
		}
	})
}

func (o *s3Options) assumeRole(client *sts.Client) aws.CredentialsProvider {
	role := o.roleOptions
	if role.tokenFile != "" {
		token := stscreds.IdentityTokenFile(role.tokenFile)
		return stscreds.NewWebIdentityRoleProvider(client, o.role, token, func(options *stscreds.WebIdentityRoleOptions) {
			options.RoleSessionName = role.sessionName
			options.Duration = role.duration
		})
	}
	return stscreds.NewAssumeRoleProvider(client, o.role, func(options *stscreds.AssumeRoleOptions) {
		options.RoleSessionName = role.sessionName
		options.ExternalID = optional(role.externalID)
		options.Duration = role.duration
	})
}

// optional returns the SDK's form of a text that may be absent.
func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
