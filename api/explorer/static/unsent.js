// Asks before a link or a reload throws away what was typed or ticked for a form that has not been sent.
let hasEdits = false;
addEventListener("input", (event) => (hasEdits ||= event.target.form?.method === "post"));
addEventListener("submit", (event) => (hasEdits &&= event.target.method !== "post"));
addEventListener("beforeunload", (event) => hasEdits && event.preventDefault());
