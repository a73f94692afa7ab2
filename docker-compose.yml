services:
  likewise: &server
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    ports:
      - "127.0.0.1:8000:8000"
    environment:
      # Without a token of your own, one is generated: docker compose exec likewise likewise token
      - LIKEWISE_TOKEN
      # To recognise objects (88 MB, kept in the volume): LIKEWISE_OBJECTS=1 docker compose up -d
      - LIKEWISE_OBJECTS
      - LIKEWISE_READ_TOKEN
      - LIKEWISE_ALLOWED_HOSTS
    volumes:
      - library:/data
      # To index a folder in place and watch it, uncomment this line and `command`.
      # - ~/Pictures:/photos:ro
    # command: ["serve", "/photos"]

  # In place of the other, on the same library: docker compose up -d neural
  neural:
    <<: *server
    profiles: [neural]
    environment:
      - LIKEWISE_NEURAL=1
      - LIKEWISE_TOKEN
      - LIKEWISE_READ_TOKEN
      - LIKEWISE_ALLOWED_HOSTS

volumes:
  library:
