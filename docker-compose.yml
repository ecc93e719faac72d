# The paper's experiment: one master and 2 to 6 slaves, on one of its public data sets.
#
#   SITES=4 DATASET=adult docker compose up --build --exit-code-from master
#
#   SITES     2 to 6                                          default 3
#   DATASET   landsat, ionosphere or adult                    default landsat
#   PROTOCOL  hidden, blind, topk or dmin                     default blind
#   CIPHER    ecdh; under topk and dmin also rsa, rsa-1024,   default ecdh
#             rsa-wrap or none
#   GROUP     the people in each average that a site serves   default 1, as in the paper
#   BUDGET    the queries that a site answers in a day        default -1, no limit
#   BUILDER   the Go image to build in                        default golang:1.26
#
# Each site has a network, an image and a volume of its own. The image holds its
# rows, and the volume the key that it makes at first start. No port is published.
#
# Do not put private rows here. To give the paper's figures, these defaults turn
# off what 'master init' turns on: sites see the queries, serve their rows as they
# are, and answer without limit. Each site also accepts whatever federation file
# its master sends. For a real federation, see docs/deploy.md.

x-build: &build
  context: .
  target: party

x-builder: &builder
  BUILDER: ${BUILDER:-golang:1.26}

x-party: &party
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  dns: 127.0.0.1 # Docker answers for the parties' names; no other query leaves

x-site: &site
  <<: *party
  command: [site, "--set=${DATASET:-landsat}"]

services:
  master:
    <<: *party
    build: {<<: *build, args: {<<: *builder, PROGRAM: master, PARTY: master}}
    command:
      - master
      - --set=${DATASET:-landsat}
      - --sites=${SITES:-3}
      - --
      - --protocol=${PROTOCOL:-blind}
      - --cipher=${CIPHER:-ecdh}
      - --budget=${BUDGET:--1}
      - --neighbors=3
      - --scale=none
      - --group=${GROUP:-1}
    networks: [site1, site2, site3, site4, site5, site6]
    volumes: ["master:/state"]

  site1:
    <<: *site
    build: {<<: *build, args: {<<: *builder, PARTY: site1}}
    networks: [site1]
    volumes: ["site1:/state"]

  site2:
    <<: *site
    build: {<<: *build, args: {<<: *builder, PARTY: site2}}
    networks: [site2]
    volumes: ["site2:/state"]

  site3:
    <<: *site
    build: {<<: *build, args: {<<: *builder, PARTY: site3}}
    networks: [site3]
    volumes: ["site3:/state"]
    profiles: [3-sites, 4-sites, 5-sites, 6-sites]

  site4:
    <<: *site
    build: {<<: *build, args: {<<: *builder, PARTY: site4}}
    networks: [site4]
    volumes: ["site4:/state"]
    profiles: [4-sites, 5-sites, 6-sites]

  site5:
    <<: *site
    build: {<<: *build, args: {<<: *builder, PARTY: site5}}
    networks: [site5]
    volumes: ["site5:/state"]
    profiles: [5-sites, 6-sites]

  site6:
    <<: *site
    build: {<<: *build, args: {<<: *builder, PARTY: site6}}
    networks: [site6]
    volumes: ["site6:/state"]
    profiles: [6-sites]

networks:
  site1: {internal: true}
  site2: {internal: true}
  site3: {internal: true}
  site4: {internal: true}
  site5: {internal: true}
  site6: {internal: true}

volumes:
  master:
  site1:
  site2:
  site3:
  site4:
  site5:
  site6:
