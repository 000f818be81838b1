# What the domains on the Schema-Guided Dialogue corpus share.
corpus: sgd
select:
  others: none
prompt:
  shots: 0

# All its dialogues are set on one day, and were written from their annotations.
today: "2019-03-01"
trust_annotations: true
aliases:
  san francisco: [sf, sfo, san fran]
  los angeles: [la, lax]
  new york: [ny, nyc, new york city]
  vegas: [las vegas]
  philadelphia: [philly]
  atlanta: [atl]
  chicago: [chi-town]
  san diego: [sd]
  kuala lumpur: [kl]
  mexico city: [ciudad de mexico, cdmx]
  washington: [washington dc, washington d.c, "washington, dc", "washington, d.c", district of columbia]
  seattle: ["seattle, wa", "seattle, washington"]
  portland: ["portland, oregon"]
  california: [ca]
  arizona: [az]
  georgia: [ga]
  bc: [british columbia]
  uk: [united kingdom, england]
