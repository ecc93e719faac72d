# Prometheus runs as another user, so give it a copy of the token. A gateway's token also lets its holder ask, and see a site's audit.
#   master token | sudo install -m 600 -o prometheus /dev/stdin /etc/prometheus/hushknn.token
scrape_configs:
  - job_name: hushknn
    authorization:
      credentials_file: /etc/prometheus/hushknn.token
    static_configs:
      - targets: ["127.0.0.1:4080"] # or a slave's --metrics address
