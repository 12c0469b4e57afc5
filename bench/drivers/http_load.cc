// bench_http_load URL CLIENTS SECONDS load|commit: each client keeps one connection, and has the table db.tN.
// Prints the requests a second, and the 99th percentile of their times in seconds.

#include <curl/curl.h>

#include <algorithm>
#include <chrono>
#include <format>
#include <future>
#include <iostream>
#include <memory>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

std::vector<double> run_client(const std::string& url, bool commits, Clock::time_point end) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> http(curl_easy_init(), curl_easy_cleanup);
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(nullptr, "content-type: application/json"), curl_slist_free_all);
  curl_easy_setopt(http.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(http.get(), CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(http.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(
      http.get(), CURLOPT_WRITEFUNCTION, +[](char*, size_t, size_t count, void*) { return count; });
  std::vector<double> times;
  for (Clock::time_point start = Clock::now(); start < end; start = Clock::now()) {
    if (commits) {
      const std::string body = std::format(
          R"({{"requirements":[],"updates":[{{"action":"set-properties","updates":{{"at":"{}"}}}}]}})",
          start.time_since_epoch().count());
      curl_easy_setopt(http.get(), CURLOPT_COPYPOSTFIELDS, body.c_str());
    }
    if (const CURLcode code = curl_easy_perform(http.get()); code != CURLE_OK)
      throw std::runtime_error(curl_easy_strerror(code));
    times.push_back(Seconds(Clock::now() - start).count());
  }
  return times;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const Clock::time_point start = Clock::now();
  std::vector<std::future<std::vector<double>>> clients;
  for (int number = 0; number < std::stoi(arguments.at(1)); ++number) {
    clients.push_back(std::async(
        std::launch::async, run_client, std::format("{}/v1/namespaces/db/tables/t{}", arguments[0], number),
        arguments.at(3) == "commit", start + std::chrono::seconds(std::stoi(arguments.at(2)))));
  }
  std::vector<double> times;
  for (auto& client : clients) std::ranges::copy(client.get(), std::back_inserter(times));
  const double rate = static_cast<double>(times.size()) / Seconds(Clock::now() - start).count();
  std::ranges::sort(times);
  std::cout << rate << ' ' << times.at(times.size() * 99 / 100) << '\n';
}
