-- The rest of the second day, and a third.
INSERT INTO raw.events VALUES
  (4, '2026-03-02 23:50', 2, 'buy', 'CL', 250.00),
  (5, '2026-03-03 08:00', 1, 'buy', 'DK', 7.25),
  (6, '2026-03-03 08:30', 3, 'view', 'NZ', NULL);
