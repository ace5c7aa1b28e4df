# Makes planloop trust a private certificate authority:
#
#   CA_FILE=/path/to/bundle.pem docker compose --file deploy/compose.yaml --file deploy/compose.ca.yaml up --build
#
# The file replaces the image's authorities, so it must hold the public ones too if the model or the forge has a public
# certificate. The container's user, 65532, must be able to read it.
services:
  planloop:
    environment:
      SSL_CERT_FILE: /etc/ca/bundle.pem
    volumes:
      - type: bind
        source: ${CA_FILE:?set it to the absolute path of a PEM file}
        target: /etc/ca/bundle.pem
        read_only: true
