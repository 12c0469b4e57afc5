// The calls of the Hive metastore that bergy makes, in versions 2.3 to 4.2. Only numbers and types are on the wire,
// beside the names of the calls. A table is read and written back whole, so its optional fields are here too.

namespace cpp bergy.hms

struct Column {
  1: string name
  2: string type
  3: optional string comment
}

struct SerDe {
  1: optional string name
  2: string library
  3: map<string, string> parameters
  4: optional string description
  5: optional string serializer
  6: optional string deserializer
  7: optional i32 type
}

struct Skew {
  1: list<string> columns
  2: list<list<string>> values
  3: map<list<string>, string> locations
}

struct Order {
  1: string column
  2: i32 order
}

struct StorageDescriptor {
  1: list<Column> columns
  2: string location
  3: string input_format
  4: string output_format
  5: bool compressed
  6: i32 buckets
  7: SerDe serde
  8: list<string> bucket_columns
  9: list<Order> sort_columns
  10: map<string, string> parameters
  11: optional Skew skew
  12: optional bool has_subdirectories
}

struct Table {
  1: string name
  2: string database
  3: string owner
  4: i32 create_time
  5: i32 last_access_time
  6: i32 retention
  7: StorageDescriptor storage
  8: list<Column> partition_keys
  9: map<string, string> parameters
  10: optional string view_original_text
  11: optional string view_expanded_text
  12: string type
  15: optional bool is_rewrite_enabled
  17: optional string catalog
  18: optional i32 owner_type
  25: optional i64 id
}

struct Partition {
  1: list<string> values
  6: StorageDescriptor storage
}

struct Database {
  1: string name
  2: optional string description
  3: optional string location
  4: map<string, string> parameters
  6: optional string owner
  7: optional i32 owner_type
  8: optional string catalog
  9: optional i32 create_time
  10: optional string managed_location
  11: optional i32 type
  12: optional string connector
  13: optional string remote_name
}

enum Capability { INSERT_ONLY_TABLES = 2 }
struct Capabilities {
  1: list<Capability> values
}
struct TableRequest {
  1: string database
  2: string name
  3: Capabilities capabilities
}
struct TableResult {
  1: Table table
}
struct TablesRequest {
  1: string database
  2: list<string> names
  3: Capabilities capabilities
}
struct TablesResult {
  1: list<Table> tables
}
struct Environment {
  1: map<string, string> properties
}

enum LockType { EXCLUSIVE = 3 }
enum LockLevel { TABLE = 2 }
enum LockState { ACQUIRED = 1, WAITING = 2, ABORT = 3, NOT_ACQUIRED = 4 }

struct LockComponent {
  1: LockType type
  2: LockLevel level
  3: string database
  4: string table
}
struct LockRequest {
  1: list<LockComponent> components
  3: string user
  4: string host
  5: string agent
}
struct LockResponse {
  1: i64 id
  2: LockState state
}
struct LockId {
  1: i64 id
}
struct LocksRequest {
  1: string database
  2: string table
}
struct ShownLock {
  1: i64 id
  13: optional string agent
}
struct ShownLocks {
  1: list<ShownLock> locks
}

exception Failure {
  1: string message
}
exception Missing {
  1: string message
}
exception Taken {
  1: string message
}
exception Invalid {
  1: string message
}

service Metastore {
  list<string> set_ugi(1: string user, 2: list<string> groups) throws (1: Failure a)
  void setMetaConf(1: string key, 2: string value) throws (1: Failure a)

  list<string> get_all_databases() throws (1: Failure a)
  Database get_database(1: string name) throws (1: Missing a, 2: Failure b)
  void create_database(1: Database database) throws (1: Taken a, 2: Invalid b, 3: Failure c)
  void alter_database(1: string name, 2: Database database) throws (1: Failure a, 2: Missing b)
  void drop_database(1: string name, 2: bool delete_data, 3: bool cascade)
    throws (1: Missing a, 2: Invalid b, 3: Failure c)

  list<string> get_all_tables(1: string database) throws (1: Failure a)
  TableResult get_table_req(1: TableRequest request) throws (1: Failure a, 2: Missing b)
  TablesResult get_table_objects_by_name_req(1: TablesRequest request)
    throws (1: Failure a, 2: Invalid b, 3: Missing c)
  list<Partition> get_partitions(1: string database, 2: string name, 3: i16 most)
    throws (1: Missing a, 2: Failure b)
  void create_table(1: Table table) throws (1: Taken a, 2: Invalid b, 3: Failure c, 4: Missing d)
  void alter_table_with_environment_context(1: string database, 2: string name, 3: Table table,
                                            4: Environment environment) throws (1: Invalid a, 2: Failure b)
  void drop_table(1: string database, 2: string name, 3: bool delete_data) throws (1: Missing a, 2: Failure b)

  LockResponse lock(1: LockRequest request) throws (1: Missing a, 2: Failure b)
  LockResponse check_lock(1: LockId lock) throws (1: Missing a, 2: Failure b, 3: Missing c)
  void unlock(1: LockId lock) throws (1: Missing a, 2: Failure b)
  ShownLocks show_locks(1: LocksRequest request)
  void heartbeat(1: LockId lock) throws (1: Missing a, 2: Missing b, 3: Failure c)
}
