openapi: 3.0.3
servers:
  - url: https://{name}.shop.example/v1
    variables:
      name: { default: api }
paths:
  /orders/{order}/refunds:
    post:
      responses:
        201:
          content:
            application/json:
              schema:
                type: object
                properties:
                  refund: { $ref: "#/components/schemas/Refund" }
components:
  schemas:
    Refund:
      type: object
      properties:
        state: { type: string }
        replaces: { $ref: "#/components/schemas/Refund" }
