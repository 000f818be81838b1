description: Each customer sentence, made self-contained (ASDC, in Japanese)
task: utterances
context: 1
select:
  services: [accommodation]

# Every dialogue is about finding somewhere to stay.
vocabulary: [宿, 宿泊, 泊まる, 滞在, 旅行, 部屋, ルーム, プラン, 食事, 食べる, 予算, 料金, 予約, 地域, エリア, タイプ, 施設, サービス]
aliases:
  子供: [お子様, お子さま, お子さん]
  朝食: [朝ご飯, 朝ごはん, 朝御飯]
  夕食: [夕ご飯, 夕ごはん, 晩ご飯, 晩ごはん, 夜ご飯, 夜ごはん, 夕飯]
  食べ: [召し上がり]
  近く: [付近, 周辺, 近辺]

# Model-written.
examples:
  - dialogue:
      - system: 湖を眺められるサウナ付きの宿もございます。
      - user: 気になりますが、高いですか?
    query: 湖を眺められるサウナ付きの宿が気になる。湖を眺められるサウナ付きの宿が高いかどうか知りたい。
  - dialogue:
      - system: 陶芸体験ができる宿をお探ししましょうか?
      - user: はい、それでお願いします。
    query: 陶芸体験ができる宿を探してほしい。
  - dialogue:
      - system: 自転車の貸し出しは必要でしょうか?
      - user: いえ、いりません。
    query: 自転車の貸し出しはいらない。
  - dialogue:
      - system: ご予算はおいくらでしょうか?
      - user: 1人13000円以内で考えています。
    query: 予算は1人13000円以内だ。
  - dialogue:
      - system: それでは、天文台に近い宿をお調べします。
      - user: わかりました。
    query: 天文台に近い宿で良い。
  - dialogue:
      - system: どのようなご旅行でしょうか?
      - user: 叔父と佐渡へ釣りに行くので、港のそばだと助かります。
    query: 私が叔父と佐渡へ釣りに行く。宿は港のそばが良い。
