// The page's state is in its URL, so that any view can be shared.

export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
export const joined = (levels) => levels.join("\x1f");
export const levelsOf = (state) => (state.namespace ? state.namespace.split("\x1f") : []);

/** Leaves out what is empty. */
export const queryOf = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => (value ?? "") !== ""));
export const linkTo = (state) => `#${queryOf(state)}`;
/** `kind` is `table` or `view`. */
export const linkToEntry = (levels, kind, name, more = {}) => linkTo({ namespace: joined(levels), [kind]: name, ...more });
