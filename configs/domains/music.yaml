extends: _sgd
description: Finding and playing songs (SGD)
select:
  services: [Music_*]

slots:
  song_name: name
  track: name
  artist: name
  album: name
  genre: choice
  year: count
  "*device": name
aliases:
  tv: [television]
  speaker: [device]
generic: [speaker]
vocabulary: [music, song, track, tune, album, artist, band, genre, play, cast, listen, speaker, release]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: Find me a song by Orla Fennimore.
      - system: How about Osprey Winter?
      - user: Play it on the kitchen speaker.
    slots:
      artist: Orla Fennimore
      playback_device: kitchen speaker
    query: I want to hear a song by Orla Fennimore on the kitchen speaker.
  - dialogue:
      - user: I want some zydeco music.
      - system: From any album?
      - user: From the album Pellucid.
    slots:
      genre: zydeco
      album: Pellucid
    query: I want to hear zydeco music from the album Pellucid.
