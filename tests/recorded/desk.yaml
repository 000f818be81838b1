description: A front desk
today: "2027-03-01"
tools:
  - name: book_taxi
    parameters:
      properties:
        origin: {type: string}
        destination: {type: string}
        time: {type: string, description: "HH:MM"}
  - name: book_flight
    parameters:
      properties:
        flight: {type: string}
        passenger: {type: string}
  - name: book_table
    parameters:
      properties:
        restaurant: {type: string}
        date: {type: string, format: date}
        time: {type: string, description: "HH:MM"}
        party_size: {type: integer}
  - name: track_order
    parameters:
      properties:
        order_id: {type: string}
        account_id: {type: string}
  - name: find_hours
    description: When a branch is open
    parameters:
      properties:
        town: {type: string}
  - name: find_product
    parameters:
      properties:
        product: {type: string}
        max_price: {type: number}
