// Calls to the server. A refusal is thrown as an Error with the server's message and its `status`.

export const tab = crypto.randomUUID();

export async function call(path, body, options = {}) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response;
  try {
    response = await fetch(`api/${path}`, body ? { ...post, ...options } : {});
  } catch {
    throw new Error("that was not done, as the server did not answer. Do it again once the server is running");
  }
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  throw Object.assign(new Error(answer.error ?? `the server answered ${response.status}`), { status: response.status });
}
