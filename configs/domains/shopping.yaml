extends: _requests
description: Finding, buying, tracking and returning products (drawn from a schema)

slots:
  product: choice
  brand: {kind: name, implies: [by, from]}
  color: {kind: choice, implies: [color]}
  size: {kind: choice, implies: [size]}
  quantity: count
  max_price: {kind: money, implies: [cost, price, spend]}
  order_number: {kind: name, implies: [number, from]}
  reason: {kind: choice, implies: [because, since, arrived, came]}
attributes:
  product:
    values: &goods [backpack, desk lamp, water bottle, phone case, yoga mat, umbrella, coffee mug, bath towel]
  # The brands are invented.
  brand: {values: [Arvello, Brisko, Calder & Finch, Dunmore, Everlark, Fjellby, Novique]}
  color: {values: [black, white, navy, red, green, gray, beige, yellow]}
  size: {values: [small, medium, large, extra large]}
  quantity: {values: [2, 3, 4, 5, 6, 8]}
  max_price:
    values: [$20, $25, $30, $40, $50, $60, $75, $100]
    frames: [under _, below _, less than _, cheaper than _, at most _, up to _, no more than _, not more than _, within _,
             _ or less, _ or under, _ max, _ at most, _ tops, budget of _, budget is _, _ budget, maximum of _,
             maximum price of _, max price of _]
  order_number: {values: [48213, 50967, 61384, 72059, 83471, 90526, 17648, 29835, 35702]}
  reason: {values: [damaged, defective, wrong color, wrong item, missing parts]}
aliases:
  cart: [basket, shopping cart, shopping basket]
  gray: [grey]
  extra large: [xl]
  t-shirt: [tee, tee shirt]
vocabulary: [item, brand, online, new]

intents:
  search_product:
    description: look for a product to buy
    asks: [find, search, look ... for, look up, show, browse, shop for, do you have, are there, is there, in the market for,
           want a, want an, need a, need an]
    vocabulary: [options, that costs, costing, priced]
    required: [product]
    optional: [brand, color, size, max_price]
    cases: &products
      - {product: [rain jacket, sweater, t-shirt, hoodie, cardigan]}
      - {product: *goods, size: []}
  add_to_cart:
    description: put a product in the cart
    mood: command
    asks: [add, put, throw, toss, stick, pop, place, want, need, like]
    about: [cart]
    barred: [out]
    required: [product]
    optional: [quantity, brand, color, size]
    cases: *products
  remove_from_cart:
    description: take a product out of the cart
    mood: command
    asks: [remove, delete, take ... out, take ... off, get rid of, drop ... from, want ... out, need ... out]
    about: [cart]
    vocabulary: [from]
    required: [product]
    optional: [color, size]
    cases: *products
  reorder:
    description: buy a product again
    mood: command
    asks: [reorder, re-order, order ... again, buy ... again, order ... more, buy ... more, get ... more, restock]
    vocabulary: [more, again, same, packs, usual]
    required: [product]
    optional: [brand]
    cases: [{product: [dish soap, paper towels, coffee beans, cat litter, toothpaste, batteries, trash bags, printer ink]}]
  check_price:
    description: ask what a product costs
    asks: [how much, price, cost, go for, set me back]
    vocabulary: [check, what's, find out, look up]
    required: [product, brand]
    optional: [color, size]
    cases: *products
  track_order:
    description: ask where an order is
    asks: [track, where, where's, status, when ... arrive, when ... delivered, shipped, update on]
    vocabulary: [order, package, delivery, check, what's, yet, find out]
    required: [order_number]
  cancel_order:
    description: cancel an order
    mood: command
    asks: [cancel, call ... off]
    vocabulary: [order]
    required: [order_number]
  return_item:
    description: send a product back
    mood: command
    asks: [return, send ... back, start ... return]
    vocabulary: [order, bought, received]
    required: [product]
    optional: [order_number, reason]

# Model-written, with invented names. A small model is shown those whose intent and slots are nearest to the item's.
examples:
  - {meaning: "search_product(product[teapot], max_price[$35])", query: Find me a teapot under $35.}
  - {meaning: "search_product(product[raincoat], brand[Wrenfold], color[olive])", query: I'm looking for an olive Wrenfold raincoat.}
  - {meaning: "search_product(product[vest], brand[Osprel], color[maroon], size[petite], max_price[$45])", query: "Can you find a maroon Osprel vest in size petite under $45?"}
  - {meaning: "add_to_cart(product[teapot], color[purple])", query: Add a purple teapot to my cart.}
  - {meaning: "add_to_cart(product[candle], quantity[7], brand[Osprel])", query: Please put 7 Osprel candles in my cart.}
  - {meaning: "add_to_cart(product[vest], quantity[9], brand[Wrenfold], color[olive], size[petite])", query: "Can you add 9 olive Wrenfold vests in size petite to my cart?"}
  - {meaning: "remove_from_cart(product[candle])", query: Remove the candle from my cart.}
  - {meaning: "remove_from_cart(product[vest], color[maroon], size[petite])", query: "Could you remove the maroon vest in size petite from my cart?"}
  - {meaning: "reorder(product[shampoo])", query: I need to reorder shampoo.}
  - {meaning: "reorder(product[oat milk], brand[Osprel])", query: Please reorder the Osprel oat milk.}
  - {meaning: "check_price(product[teapot], brand[Wrenfold])", query: "How much is the Wrenfold teapot?"}
  - {meaning: "check_price(product[raincoat], brand[Osprel], color[purple], size[petite])", query: "What is the price of the purple Osprel raincoat in size petite?"}
  - {meaning: "track_order(order_number[66120])", query: "Where is my order 66120?"}
  - {meaning: "track_order(order_number[40398])", query: Track order 40398 for me.}
  - {meaning: "cancel_order(order_number[40398])", query: Please cancel order 40398.}
  - {meaning: "cancel_order(order_number[66120])", query: I want to cancel my order 66120.}
  - {meaning: "return_item(product[candle])", query: I'd like to return the candle.}
  - {meaning: "return_item(product[teapot], order_number[66120], reason[chipped])", query: I want to return the teapot from order 66120 because it is chipped.}
