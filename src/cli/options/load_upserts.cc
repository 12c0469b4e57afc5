// Declares the flags of `bergy load` for upserts and change feeds.
#include "cli/options/commands.h"
#include "cli/options/common.h"

namespace bergy::cli {

void add_upsert_flags(CLI::App& app, UpsertFlags& flags) {
  app.option_defaults()->group("Upserts and change feeds");
  CLI::Option* upsert = app.add_flag("--upsert", flags.is_upsert, "Replace the rows that have the same key");
  add_repeated(app, "--key", flags.keys, "COLUMN,...", "The key (the table's identifier fields)")
      ->needs(upsert);
  add_text(app, "--op-column", flags.operation_column, "COLUMN",
           "Has d or delete in rows that delete their key")
      ->needs(upsert);
  add_text(app, "--order-by", flags.ordering_column, "COLUMN",
           "Of a key's rows, the one greatest in this wins")
      ->needs(upsert);
  add_text(app, "--missing-columns", flags.missing_columns, "keep|null",
           "What becomes of a column that a row lacks")
      ->check(CLI::IsMember({"keep", "null"}).description(""))
      ->needs(upsert);
  add_text(app, "--remember", flags.remember, "TIME",
           "For how long late events of an ordered feed are known as such (7d)")
      ->needs(upsert);
  app.add_flag("--rewrite-unchanged", flags.rewrites_unchanged, "Do not compare rows with the stored ones")
      ->needs(upsert);
  app.add_flag("--equality-deletes", flags.equality_deletes,
               "Read no stored rows; some engines cannot read the result")
      ->needs(upsert);
}

}  // namespace bergy::cli
