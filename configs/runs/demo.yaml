# What `make demo` runs. With no model named, the embedded one does the work.
domains: [taxi_single, food]
input: [../../examples/taxi.json, ../../examples/food.json]
output: ../../out/demo
