package main

import "github.com/spf13/cobra"

// storesTopic is the text of 'vault help stores'.
func storesTopic() *cobra.Command {
	return &cobra.Command{
		Use:   "stores",
		Short: "The forms of --store, and the parameters of an s3:// URL",
		Long: `A vault lives in a directory or an S3 bucket, which --store names:

  ./store, file:///srv/store                          a directory; it needs working file locks
  s3://bucket/folder?region=eu-west-1                 Amazon S3
  s3://bucket/folder?endpoint=https://s3.example.org  another S3 server

Credentials come from the AWS SDK's usual places, such as AWS_ACCESS_KEY_ID and
AWS_SECRET_ACCESS_KEY, and never from the URL. Readers need to list and get; writers also
put and delete. AWS_CA_BUNDLE names a file of certificates to trust.

The server must have ListObjectsV2, list every finished write, and honour If-None-Match,
which build checks. Only versitygw has been tested, over HTTP and HTTPS.

The query parameters of an s3:// URL, with & between them:

  region           the bucket's region (default: the SDK's, or else us-east-1)
  endpoint         the URL of a server other than Amazon's (default: AWS_ENDPOINT_URL_S3,
                   AWS_ENDPOINT_URL or the profile's endpoint_url)
  prefix           a folder within the URL's folder
  profile          a profile in the SDK's shared configuration
  anonymous        true sends no credentials
  role             the ARN of a role to assume, with any of role_session_name, role_duration
                   (such as 1h), and either role_external_id or web_identity_token_file
  use_path_style, s3ForcePathStyle
                   true names the bucket in the path, and false in the host name. With the
                   parameter endpoint the default is true, and hostname_immutable=true forces it.
  ssetype, kmskeyid
                   the server's own encryption, if the bucket's policy demands it: AES256,
                   aws:kms or aws:kms:dsse, and the key
  accelerate, dualstack, fips, disable_https
                   true picks that kind of Amazon's endpoints
  request_checksum_calculation
                   when_supported sends a CRC32 header in place of Content-MD5. The default is
                   when_required, whatever the environment or a profile says.
  response_checksum_validation
                   when_supported, or when_required, which is the default since all that is
                   fetched is authenticated
  rate_limiter_capacity
                   the size of the SDK's quota on retries (default: no quota)

Up to 32 requests run at once. One that fails, breaks off or stalls is made up to three
times, each with the SDK's own retries. One answered with 429 or SlowDown is repeated for a
minute, as Retry-After allows. A request has stalled after 30 s, plus the time that its
bytes would take if all the requests under way shared 16 KiB/s.

A client reports a rollback if another vault takes the place of the one that it saw in a
store. It knows an S3 store, and keeps its local copy, by the bucket, the folder, and the
endpoint's host and path. The first release did not record an endpoint from the environment
or a profile, nor any endpoint's path. So if one bucket name and folder are on several
servers, the others report a rollback until you have opened the one that it used.`,
	}
}
