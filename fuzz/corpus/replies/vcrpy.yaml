interactions:
- request:
    body: null
    method: POST
    uri: https://api.shop.example/v1/orders/1047/refunds?x=1
  response:
    body:
      string: !!binary |
        H4sIAAAAAAACA6tWKkpNK81LUbJSqFYqLkksSQWylIpT80qUamsBCUM1FB0AAAA=
    headers:
      Content-Encoding:
      - gzip
      Content-Type:
      - application/json
    status:
      code: 200
      message: OK
version: 1
