# Prometheus runs as another user, so it needs a token of its own. One with a quota of 0 can read the metrics, and cannot ask:
#   sudo -u hushknn master token --tokens /etc/hushknn/tokens --add prometheus --quota 0 |
#     sudo install -m 600 -o prometheus /dev/stdin /etc/prometheus/hushknn.token
# Give the server --tokens /etc/hushknn/tokens --tokens-used /var/lib/hushknn/tokens.used.
scrape_configs:
  - job_name: hushknn
    authorization:
      credentials_file: /etc/prometheus/hushknn.token
    static_configs:
      - targets: ["127.0.0.1:4080"] # or a slave's --metrics address
