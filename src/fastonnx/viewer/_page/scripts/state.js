// What the reader is looking at. It is kept in the address, so that Back, reloading and sharing work.

let state = new URLSearchParams(location.hash.slice(1));
const watchers = [];

// "size.batch" is of the topic "size".
const topicOf = (key) => key.split(".")[0];
const isSetting = (key) => ["size", "theme"].includes(topicOf(key));

export const get = (key) => state.get(key);
export const watch = (topics, action) => watchers.push({ topics, action });

function adopt(next, record) {
  const keys = [...state.keys(), ...next.keys()].filter((key) => state.get(key) !== next.get(key));
  state = next;
  if (record === "replaceState" || keys.length) history[record]({ isOwn: true }, "", `#${state}`);
  const changed = new Set(keys.map(topicOf));
  for (const { topics, action } of watchers) if (topics.some((topic) => changed.has(topic))) action(changed);
}

// null removes a key. A change of anything but a setting is a step that Back undoes.
export function set(changes) {
  const next = new URLSearchParams(state);
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) next.delete(key);
    else next.set(key, value);
  }
  adopt(next, Object.keys(changes).every(isSetting) ? "replaceState" : "pushState");
}

addEventListener("popstate", (event) => {
  const visited = [...new URLSearchParams(location.hash.slice(1))];
  const kept = [...visited.filter(([key]) => !isSetting(key)), ...[...state].filter(([key]) => isSetting(key))];
  adopt(new URLSearchParams(event.state || !visited.length ? kept : visited), "replaceState");
});
