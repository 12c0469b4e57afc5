# cmake -S examples/cpp -B example -DCMAKE_PREFIX_PATH=WHERE_BERGY_IS && cmake --build example
cmake_minimum_required(VERSION 3.20)
project(bergy_examples LANGUAGES CXX)

find_package(bergy 0.1 REQUIRED)

add_executable(customer_orders customer_orders.cc)
target_link_libraries(customer_orders PRIVATE bergy::bergy)

add_executable(small_engine engine/main.cc)
target_link_libraries(small_engine PRIVATE bergy::bergy)
