sources:
  - name: raw
    tables:
      - name: events

models:
  - name: users
    description: One row for each user who has done anything.
    columns:
      - name: user_id
        data_tests: [unique, not_null]
  - name: purchases
    columns:
      - name: event_id
        data_tests: [unique]
