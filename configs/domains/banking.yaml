extends: _sgd
description: Checking a balance and transferring money (SGD)
select:
  services: [Banks_*]

slots:
  account_type: {kind: name, role: from, several: true}
  recipient_account_type: {kind: name, role: to}
  recipient_*name: name
  "*amount": money
  "*balance": result
  transfer_time: result
vocabulary: [bank, account, balance, money, funds, dollars, recipient, transaction]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: What is the balance of my savings account?
      - system: You have $4,310.
      - user: Send $275 to Tamberlane.
    slots:
      account_type: savings
      amount: $275
      recipient_account_name: Tamberlane
    query: I need the balance of my savings account, and to send $275 from it to Tamberlane.
  - dialogue:
      - user: I want to transfer $645 to Fennimore.
      - system: From which account?
      - user: From my checking account.
    slots:
      amount: $645
      recipient_account_name: Fennimore
      account_type: checking
    query: I need to transfer $645 from my checking account to Fennimore.
