-- Two days of a shop's events, as a loader would have left them.
CREATE NAMESPACE raw;
CREATE TABLE raw.events (event_id BIGINT, ts TIMESTAMPTZ, user_id BIGINT, kind STRING, country STRING, amount DOUBLE);
INSERT INTO raw.events VALUES
  (1, '2026-03-01 09:00', 1, 'view', 'DK', NULL),
  (2, '2026-03-01 09:05', 1, 'buy', 'DK', 19.90),
  (3, '2026-03-02 14:00', 2, 'view', 'CL', NULL);
