name: a
services:
  db:
    container_name: d
    ports:
      - "[::1]:1-2:3-4/udp"
      - {target: 5, published: "6", host_ip: "::1"}
      - 7
volumes: {v: {name: w}, x: {name: y, external: true}}
