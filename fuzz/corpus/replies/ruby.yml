---
http_interactions:
- request:
    method: post
    uri: https://api.shop.example/v1/orders/1047/refunds?x=1
  response:
    status:
      code: 200
    headers: {}
    body:
      encoding: UTF-8
      string: '{"refund": {"state": "sent"}}'
