# Laid over docker-compose.yml by 'experiments tables --compose'.
services:
  site1: {command: [timed-site]}
  site2: {command: [timed-site]}
  site3: {command: [timed-site]}
  site4: {command: [timed-site]}
  site5: {command: [timed-site]}
  site6: {command: [timed-site]}
