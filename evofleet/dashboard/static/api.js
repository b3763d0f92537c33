// Calls the dashboard's server, with the token if the user has given one.

export class NeedsToken extends Error {}

export async function api(path, method = "GET") {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`api/${path}`, { method, headers }).catch(() => {
    throw new Error("The dashboard's server does not answer.");
  });
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({ error: "There is no such page." }));
  throw new (response.status === 401 ? NeedsToken : Error)(error);
}
