# A small shop. Its checkout service fails until the database is seeded.
# ATLAS_PORT_OFFSET=100 moves every port here, API_PORT too, up by 100.
name: shop

services:
  migrate:
    command: python3 database.py migrate
    oneshot: true

  api:
    command: python3 api.py
    port: 18401
    health: http://127.0.0.1:18401/health
    watch: [api.py]
    depends_on:
      migrate: completed_successfully

  checkout:
    command: python3 checkout.py
    port: 18402
    health: http://127.0.0.1:18402/health
    env:
      PAYMENT_API_KEY: made-up-key-4471
    depends_on:
      migrate: completed_successfully

  web:
    command: python3 web.py
    port: 18400
    env:
      API_PORT: "18401"
    depends_on: [api]

actions:
  - key: R
    label: Seed database
    command: python3 database.py seed
    confirm: This replaces every product and tax rate in shop.db. Continue?
