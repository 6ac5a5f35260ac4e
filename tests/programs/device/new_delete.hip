// An object that one kernel makes with new outlives its launch, and another kernel deletes it.
#include "../host/expect.h"

struct Shape {
  __device__ virtual ~Shape() {}
  __device__ virtual int area() const = 0;
};

struct Square : Shape {
  int side;
  __device__ Square(int side) : side(side) {}
  __device__ int area() const override { return side * side; }
};

__global__ void construct(Shape** shapes) { shapes[threadIdx.x] = new Square(threadIdx.x); }

__global__ void destroy(Shape** shapes, int* areas) {
  areas[threadIdx.x] = shapes[threadIdx.x]->area();
  delete shapes[threadIdx.x];
}

int main() {
  Buffer<Shape*> shapes(40);
  Buffer<int> areas(40);
  construct<<<1, 40>>>(shapes.p);
  destroy<<<1, 40>>>(shapes.p, areas.p);
  std::vector<int> got = areas.read();
  for (int i = 0; i < 40; i++) EXPECT(got[i] == i * i);
}
