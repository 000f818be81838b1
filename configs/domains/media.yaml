extends: _sgd
description: Finding a film to watch at home (SGD)
select:
  services: [Media_*]

slots:
  title: name
  movie_name: name
  genre: choice
  direct*: name
  actors: name
  starring: name
  subtitles: {kind: flag, cues: subtitles}
  subtitle_language: {kind: choice, implies: subtitles}
aliases:
  subtitles: [sub titles, subs, captions]
  no subtitles: [subtitles off, subtitles turned off, subtitles disabled]
  comedy: [funny, comic]
  horror: [scary]
  romance: [romantic]
  scifi: [sci-fi, science fiction]
  biography: [biographical, biopic]
vocabulary: [movie, film, genre, play, stream, online, rent, director, actor, starring, enabled]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: Find me a mystery movie directed by Orla Fennimore.
      - system: How about Osprey Winter?
      - user: Play Osprey Winter with subtitles.
    slots:
      genre: mystery
      directed_by: Orla Fennimore
      title: Osprey Winter
      subtitles: True
    query: I want to watch Osprey Winter, a mystery movie directed by Orla Fennimore, with subtitles.
  - dialogue:
      - user: I want to watch a movie.
      - system: Which one?
      - user: Quillfeather Rising.
    slots:
      title: Quillfeather Rising
    query: I want to watch Quillfeather Rising.
