# x86_64, 2013 bytes
   0:  mov    %edx,%ecx
   2:  shl    $0xc,%ecx
   5:  lea    0x1000(%rcx),%eax
   b:  cmp    $0x1000,%eax
  10:  mov    $0x1000,%esi
  15:  cmovl  %eax,%esi
  18:  cmp    %esi,%ecx
  1a:  jge    0x7dc
  20:  mov    (%rdi),%r9
  23:  movslq %ecx,%r10
  26:  movslq %esi,%r8
  29:  imul   $0x65000,%edx,%edx
  2f:  or     $0x64,%edx
  32:  data16 data16 data16 data16 cs nopw 0x0(%rax,%rax,1)
  40:  lea    -0x64(%rdx),%esi
  43:  movslq %esi,%rax
  46:  mov    0x10(%r9),%rdi
  4a:  mov    0x20(%r9),%rsi
  4e:  vmovss (%rdi,%rax,4),%xmm0
  53:  lea    -0x63(%rdx),%ecx
  56:  movslq %ecx,%rcx
  59:  vmovss (%rdi,%rcx,4),%xmm1
  5e:  vmulss (%rsi,%rax,4),%xmm0,%xmm0
  63:  vmulss (%rsi,%rcx,4),%xmm1,%xmm1
  68:  lea    -0x62(%rdx),%eax
  6b:  cltq
  6d:  vmovss (%rdi,%rax,4),%xmm2
  72:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
  77:  lea    -0x61(%rdx),%eax
  7a:  cltq
  7c:  vmovss (%rdi,%rax,4),%xmm3
  81:  vmulss (%rsi,%rax,4),%xmm3,%xmm3
  86:  lea    -0x60(%rdx),%eax
  89:  cltq
  8b:  vaddss %xmm1,%xmm0,%xmm0
  8f:  vmovss (%rdi,%rax,4),%xmm1
  94:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
  99:  lea    -0x5f(%rdx),%eax
  9c:  vaddss %xmm2,%xmm0,%xmm0
  a0:  cltq
  a2:  vmovss (%rdi,%rax,4),%xmm2
  a7:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
  ac:  vaddss %xmm3,%xmm0,%xmm0
  b0:  lea    -0x5e(%rdx),%eax
  b3:  cltq
  b5:  vmovss (%rdi,%rax,4),%xmm3
  ba:  vmulss (%rsi,%rax,4),%xmm3,%xmm3
  bf:  vaddss %xmm1,%xmm0,%xmm0
  c3:  lea    -0x5d(%rdx),%eax
  c6:  cltq
  c8:  vmovss (%rdi,%rax,4),%xmm1
  cd:  vaddss %xmm2,%xmm0,%xmm0
  d1:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
  d6:  lea    -0x5c(%rdx),%eax
  d9:  cltq
  db:  vmovss (%rdi,%rax,4),%xmm2
  e0:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
  e5:  lea    -0x5b(%rdx),%eax
  e8:  cltq
  ea:  vmovss (%rdi,%rax,4),%xmm4
  ef:  vaddss %xmm3,%xmm0,%xmm0
  f3:  vmulss (%rsi,%rax,4),%xmm4,%xmm3
  f8:  lea    -0x5a(%rdx),%eax
  fb:  cltq
  fd:  vaddss %xmm1,%xmm0,%xmm0
 101:  vmovss (%rdi,%rax,4),%xmm1
 106:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 10b:  lea    -0x59(%rdx),%eax
 10e:  vaddss %xmm2,%xmm0,%xmm0
 112:  cltq
 114:  vmovss (%rdi,%rax,4),%xmm2
 119:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 11e:  vaddss %xmm3,%xmm0,%xmm0
 122:  lea    -0x58(%rdx),%eax
 125:  cltq
 127:  vmovss (%rdi,%rax,4),%xmm3
 12c:  vmulss (%rsi,%rax,4),%xmm3,%xmm3
 131:  vaddss %xmm1,%xmm0,%xmm0
 135:  lea    -0x57(%rdx),%eax
 138:  cltq
 13a:  vmovss (%rdi,%rax,4),%xmm1
 13f:  vaddss %xmm2,%xmm0,%xmm0
 143:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 148:  lea    -0x56(%rdx),%eax
 14b:  cltq
 14d:  vmovss (%rdi,%rax,4),%xmm2
 152:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 157:  lea    -0x55(%rdx),%eax
 15a:  cltq
 15c:  vmovss (%rdi,%rax,4),%xmm4
 161:  vaddss %xmm3,%xmm0,%xmm0
 165:  vmulss (%rsi,%rax,4),%xmm4,%xmm3
 16a:  lea    -0x54(%rdx),%eax
 16d:  cltq
 16f:  vaddss %xmm1,%xmm0,%xmm0
 173:  vmovss (%rdi,%rax,4),%xmm1
 178:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 17d:  lea    -0x53(%rdx),%eax
 180:  vaddss %xmm2,%xmm0,%xmm0
 184:  cltq
 186:  vmovss (%rdi,%rax,4),%xmm2
 18b:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 190:  vaddss %xmm3,%xmm0,%xmm0
 194:  lea    -0x52(%rdx),%eax
 197:  cltq
 199:  vmovss (%rdi,%rax,4),%xmm3
 19e:  vmulss (%rsi,%rax,4),%xmm3,%xmm3
 1a3:  vaddss %xmm1,%xmm0,%xmm0
 1a7:  lea    -0x51(%rdx),%eax
 1aa:  cltq
 1ac:  vmovss (%rdi,%rax,4),%xmm1
 1b1:  vaddss %xmm2,%xmm0,%xmm0
 1b5:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 1ba:  lea    -0x50(%rdx),%eax
 1bd:  cltq
 1bf:  vmovss (%rdi,%rax,4),%xmm2
 1c4:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 1c9:  lea    -0x4f(%rdx),%eax
 1cc:  cltq
 1ce:  vmovss (%rdi,%rax,4),%xmm4
 1d3:  vaddss %xmm3,%xmm0,%xmm0
 1d7:  vmulss (%rsi,%rax,4),%xmm4,%xmm3
 1dc:  lea    -0x4e(%rdx),%eax
 1df:  cltq
 1e1:  vaddss %xmm1,%xmm0,%xmm0
 1e5:  vmovss (%rdi,%rax,4),%xmm1
 1ea:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 1ef:  lea    -0x4d(%rdx),%eax
 1f2:  vaddss %xmm2,%xmm0,%xmm0
 1f6:  cltq
 1f8:  vmovss (%rdi,%rax,4),%xmm2
 1fd:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 202:  vaddss %xmm3,%xmm0,%xmm0
 206:  lea    -0x4c(%rdx),%eax
 209:  cltq
 20b:  vmovss (%rdi,%rax,4),%xmm3
 210:  vmulss (%rsi,%rax,4),%xmm3,%xmm3
 215:  vaddss %xmm1,%xmm0,%xmm0
 219:  lea    -0x4b(%rdx),%eax
 21c:  cltq
 21e:  vmovss (%rdi,%rax,4),%xmm1
 223:  vaddss %xmm2,%xmm0,%xmm0
 227:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 22c:  lea    -0x4a(%rdx),%eax
 22f:  cltq
 231:  vmovss (%rdi,%rax,4),%xmm2
 236:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 23b:  lea    -0x49(%rdx),%eax
 23e:  cltq
 240:  vmovss (%rdi,%rax,4),%xmm4
 245:  vaddss %xmm3,%xmm0,%xmm0
 249:  vmulss (%rsi,%rax,4),%xmm4,%xmm3
 24e:  lea    -0x48(%rdx),%eax
 251:  cltq
 253:  vaddss %xmm1,%xmm0,%xmm0
 257:  vmovss (%rdi,%rax,4),%xmm1
 25c:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 261:  lea    -0x47(%rdx),%eax
 264:  vaddss %xmm2,%xmm0,%xmm0
 268:  cltq
 26a:  vmovss (%rdi,%rax,4),%xmm2
 26f:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 274:  vaddss %xmm3,%xmm0,%xmm0
 278:  lea    -0x46(%rdx),%eax
 27b:  cltq
 27d:  vmovss (%rdi,%rax,4),%xmm3
 282:  vmulss (%rsi,%rax,4),%xmm3,%xmm3
 287:  vaddss %xmm1,%xmm0,%xmm0
 28b:  lea    -0x45(%rdx),%eax
 28e:  cltq
 290:  vmovss (%rdi,%rax,4),%xmm1
 295:  vaddss %xmm2,%xmm0,%xmm0
 299:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 29e:  lea    -0x44(%rdx),%eax
 2a1:  cltq
 2a3:  vmovss (%rdi,%rax,4),%xmm2
 2a8:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 2ad:  lea    -0x43(%rdx),%eax
 2b0:  cltq
 2b2:  vmovss (%rdi,%rax,4),%xmm4
 2b7:  vaddss %xmm3,%xmm0,%xmm0
 2bb:  vmulss (%rsi,%rax,4),%xmm4,%xmm3
 2c0:  lea    -0x42(%rdx),%eax
 2c3:  cltq
 2c5:  vaddss %xmm1,%xmm0,%xmm0
 2c9:  vmovss (%rdi,%rax,4),%xmm1
 2ce:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 2d3:  lea    -0x41(%rdx),%eax
 2d6:  vaddss %xmm2,%xmm0,%xmm0
 2da:  cltq
 2dc:  vmovss (%rdi,%rax,4),%xmm2
 2e1:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 2e6:  vaddss %xmm3,%xmm0,%xmm0
 2ea:  lea    -0x40(%rdx),%eax
 2ed:  cltq
 2ef:  vmovss (%rdi,%rax,4),%xmm3
 2f4:  vmulss (%rsi,%rax,4),%xmm3,%xmm3
 2f9:  vaddss %xmm1,%xmm0,%xmm0
 2fd:  lea    -0x3f(%rdx),%eax
 300:  cltq
 302:  vmovss (%rdi,%rax,4),%xmm1
 307:  vaddss %xmm2,%xmm0,%xmm0
 30b:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 310:  lea    -0x3e(%rdx),%eax
 313:  cltq
 315:  vmovss (%rdi,%rax,4),%xmm2
 31a:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 31f:  lea    -0x3d(%rdx),%eax
 322:  cltq
 324:  vmovss (%rdi,%rax,4),%xmm4
 329:  vaddss %xmm3,%xmm0,%xmm0
 32d:  vmulss (%rsi,%rax,4),%xmm4,%xmm3
 332:  lea    -0x3c(%rdx),%eax
 335:  cltq
 337:  vaddss %xmm1,%xmm0,%xmm0
 33b:  vmovss (%rdi,%rax,4),%xmm1
 340:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 345:  lea    -0x3b(%rdx),%eax
 348:  vaddss %xmm2,%xmm0,%xmm0
 34c:  cltq
 34e:  vmovss (%rdi,%rax,4),%xmm2
 353:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 358:  vaddss %xmm3,%xmm0,%xmm0
 35c:  lea    -0x3a(%rdx),%eax
 35f:  cltq
 361:  vmovss (%rdi,%rax,4),%xmm3
 366:  vmulss (%rsi,%rax,4),%xmm3,%xmm3
 36b:  vaddss %xmm1,%xmm0,%xmm0
 36f:  lea    -0x39(%rdx),%eax
 372:  cltq
 374:  vmovss (%rdi,%rax,4),%xmm1
 379:  vaddss %xmm2,%xmm0,%xmm0
 37d:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 382:  lea    -0x38(%rdx),%eax
 385:  cltq
 387:  vmovss (%rdi,%rax,4),%xmm2
 38c:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 391:  lea    -0x37(%rdx),%eax
 394:  cltq
 396:  vmovss (%rdi,%rax,4),%xmm4
 39b:  vaddss %xmm3,%xmm0,%xmm0
 39f:  vmulss (%rsi,%rax,4),%xmm4,%xmm3
 3a4:  lea    -0x36(%rdx),%eax
 3a7:  cltq
 3a9:  vaddss %xmm1,%xmm0,%xmm0
 3ad:  vmovss (%rdi,%rax,4),%xmm1
 3b2:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 3b7:  lea    -0x35(%rdx),%eax
 3ba:  vaddss %xmm2,%xmm0,%xmm0
 3be:  cltq
 3c0:  vmovss (%rdi,%rax,4),%xmm2
 3c5:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 3ca:  vaddss %xmm3,%xmm0,%xmm0
 3ce:  lea    -0x34(%rdx),%eax
 3d1:  cltq
 3d3:  vmovss (%rdi,%rax,4),%xmm3
 3d8:  vmulss (%rsi,%rax,4),%xmm3,%xmm3
 3dd:  vaddss %xmm1,%xmm0,%xmm0
 3e1:  lea    -0x33(%rdx),%eax
 3e4:  cltq
 3e6:  vmovss (%rdi,%rax,4),%xmm1
 3eb:  vaddss %xmm2,%xmm0,%xmm0
 3ef:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 3f4:  lea    -0x32(%rdx),%eax
 3f7:  cltq
 3f9:  vmovss (%rdi,%rax,4),%xmm2
 3fe:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 403:  lea    -0x31(%rdx),%eax
 406:  cltq
 408:  vmovss (%rdi,%rax,4),%xmm4
 40d:  vaddss %xmm3,%xmm0,%xmm0
 411:  vmulss (%rsi,%rax,4),%xmm4,%xmm3
 416:  lea    -0x30(%rdx),%eax
 419:  cltq
 41b:  vaddss %xmm1,%xmm0,%xmm0
 41f:  vmovss (%rdi,%rax,4),%xmm1
 424:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 429:  lea    -0x2f(%rdx),%eax
 42c:  vaddss %xmm2,%xmm0,%xmm0
 430:  cltq
 432:  vmovss (%rdi,%rax,4),%xmm2
 437:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 43c:  vaddss %xmm3,%xmm0,%xmm0
 440:  lea    -0x2e(%rdx),%eax
 443:  cltq
 445:  vmovss (%rdi,%rax,4),%xmm3
 44a:  vmulss (%rsi,%rax,4),%xmm3,%xmm3
 44f:  vaddss %xmm1,%xmm0,%xmm0
 453:  lea    -0x2d(%rdx),%eax
 456:  cltq
 458:  vmovss (%rdi,%rax,4),%xmm1
 45d:  vaddss %xmm2,%xmm0,%xmm0
 461:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 466:  lea    -0x2c(%rdx),%eax
 469:  cltq
 46b:  vmovss (%rdi,%rax,4),%xmm2
 470:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 475:  lea    -0x2b(%rdx),%eax
 478:  cltq
 47a:  vmovss (%rdi,%rax,4),%xmm4
 47f:  vaddss %xmm3,%xmm0,%xmm0
 483:  vmulss (%rsi,%rax,4),%xmm4,%xmm3
 488:  lea    -0x2a(%rdx),%eax
 48b:  cltq
 48d:  vaddss %xmm1,%xmm0,%xmm0
 491:  vmovss (%rdi,%rax,4),%xmm1
 496:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 49b:  lea    -0x29(%rdx),%eax
 49e:  vaddss %xmm2,%xmm0,%xmm0
 4a2:  cltq
 4a4:  vmovss (%rdi,%rax,4),%xmm2
 4a9:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 4ae:  vaddss %xmm3,%xmm0,%xmm0
 4b2:  lea    -0x28(%rdx),%eax
 4b5:  cltq
 4b7:  vmovss (%rdi,%rax,4),%xmm3
 4bc:  vmulss (%rsi,%rax,4),%xmm3,%xmm3
 4c1:  vaddss %xmm1,%xmm0,%xmm0
 4c5:  lea    -0x27(%rdx),%eax
 4c8:  cltq
 4ca:  vmovss (%rdi,%rax,4),%xmm1
 4cf:  vaddss %xmm2,%xmm0,%xmm0
 4d3:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 4d8:  lea    -0x26(%rdx),%eax
 4db:  cltq
 4dd:  vmovss (%rdi,%rax,4),%xmm2
 4e2:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 4e7:  lea    -0x25(%rdx),%eax
 4ea:  cltq
 4ec:  vmovss (%rdi,%rax,4),%xmm4
 4f1:  vaddss %xmm3,%xmm0,%xmm0
 4f5:  vmulss (%rsi,%rax,4),%xmm4,%xmm3
 4fa:  lea    -0x24(%rdx),%eax
 4fd:  cltq
 4ff:  vaddss %xmm1,%xmm0,%xmm0
 503:  vmovss (%rdi,%rax,4),%xmm1
 508:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 50d:  lea    -0x23(%rdx),%eax
 510:  vaddss %xmm2,%xmm0,%xmm0
 514:  cltq
 516:  vmovss (%rdi,%rax,4),%xmm2
 51b:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 520:  vaddss %xmm3,%xmm0,%xmm0
 524:  lea    -0x22(%rdx),%eax
 527:  cltq
 529:  vmovss (%rdi,%rax,4),%xmm3
 52e:  vmulss (%rsi,%rax,4),%xmm3,%xmm3
 533:  vaddss %xmm1,%xmm0,%xmm0
 537:  lea    -0x21(%rdx),%eax
 53a:  cltq
 53c:  vmovss (%rdi,%rax,4),%xmm1
 541:  vaddss %xmm2,%xmm0,%xmm0
 545:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 54a:  lea    -0x20(%rdx),%eax
 54d:  cltq
 54f:  vmovss (%rdi,%rax,4),%xmm2
 554:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 559:  lea    -0x1f(%rdx),%eax
 55c:  cltq
 55e:  vmovss (%rdi,%rax,4),%xmm4
 563:  vaddss %xmm3,%xmm0,%xmm0
 567:  vmulss (%rsi,%rax,4),%xmm4,%xmm3
 56c:  lea    -0x1e(%rdx),%eax
 56f:  cltq
 571:  vaddss %xmm1,%xmm0,%xmm0
 575:  vmovss (%rdi,%rax,4),%xmm1
 57a:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 57f:  lea    -0x1d(%rdx),%eax
 582:  vaddss %xmm2,%xmm0,%xmm0
 586:  cltq
 588:  vmovss (%rdi,%rax,4),%xmm2
 58d:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 592:  vaddss %xmm3,%xmm0,%xmm0
 596:  lea    -0x1c(%rdx),%eax
 599:  cltq
 59b:  vmovss (%rdi,%rax,4),%xmm3
 5a0:  vmulss (%rsi,%rax,4),%xmm3,%xmm3
 5a5:  vaddss %xmm1,%xmm0,%xmm0
 5a9:  lea    -0x1b(%rdx),%eax
 5ac:  cltq
 5ae:  vmovss (%rdi,%rax,4),%xmm1
 5b3:  vaddss %xmm2,%xmm0,%xmm0
 5b7:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 5bc:  lea    -0x1a(%rdx),%eax
 5bf:  cltq
 5c1:  vmovss (%rdi,%rax,4),%xmm2
 5c6:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 5cb:  lea    -0x19(%rdx),%eax
 5ce:  cltq
 5d0:  vmovss (%rdi,%rax,4),%xmm4
 5d5:  vaddss %xmm3,%xmm0,%xmm0
 5d9:  vmulss (%rsi,%rax,4),%xmm4,%xmm3
 5de:  lea    -0x18(%rdx),%eax
 5e1:  cltq
 5e3:  vaddss %xmm1,%xmm0,%xmm0
 5e7:  vmovss (%rdi,%rax,4),%xmm1
 5ec:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 5f1:  lea    -0x17(%rdx),%eax
 5f4:  vaddss %xmm2,%xmm0,%xmm0
 5f8:  cltq
 5fa:  vmovss (%rdi,%rax,4),%xmm2
 5ff:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 604:  vaddss %xmm3,%xmm0,%xmm0
 608:  lea    -0x16(%rdx),%eax
 60b:  cltq
 60d:  vmovss (%rdi,%rax,4),%xmm3
 612:  vmulss (%rsi,%rax,4),%xmm3,%xmm3
 617:  vaddss %xmm1,%xmm0,%xmm0
 61b:  lea    -0x15(%rdx),%eax
 61e:  cltq
 620:  vmovss (%rdi,%rax,4),%xmm1
 625:  vaddss %xmm2,%xmm0,%xmm0
 629:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 62e:  lea    -0x14(%rdx),%eax
 631:  cltq
 633:  vmovss (%rdi,%rax,4),%xmm2
 638:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 63d:  lea    -0x13(%rdx),%eax
 640:  cltq
 642:  vmovss (%rdi,%rax,4),%xmm4
 647:  vaddss %xmm3,%xmm0,%xmm0
 64b:  vmulss (%rsi,%rax,4),%xmm4,%xmm3
 650:  lea    -0x12(%rdx),%eax
 653:  cltq
 655:  vaddss %xmm1,%xmm0,%xmm0
 659:  vmovss (%rdi,%rax,4),%xmm1
 65e:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 663:  lea    -0x11(%rdx),%eax
 666:  vaddss %xmm2,%xmm0,%xmm0
 66a:  cltq
 66c:  vmovss (%rdi,%rax,4),%xmm2
 671:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 676:  vaddss %xmm3,%xmm0,%xmm0
 67a:  lea    -0x10(%rdx),%eax
 67d:  cltq
 67f:  vmovss (%rdi,%rax,4),%xmm3
 684:  vmulss (%rsi,%rax,4),%xmm3,%xmm3
 689:  vaddss %xmm1,%xmm0,%xmm0
 68d:  lea    -0xf(%rdx),%eax
 690:  cltq
 692:  vmovss (%rdi,%rax,4),%xmm1
 697:  vaddss %xmm2,%xmm0,%xmm0
 69b:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 6a0:  lea    -0xe(%rdx),%eax
 6a3:  cltq
 6a5:  vmovss (%rdi,%rax,4),%xmm2
 6aa:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 6af:  lea    -0xd(%rdx),%eax
 6b2:  cltq
 6b4:  vmovss (%rdi,%rax,4),%xmm4
 6b9:  vaddss %xmm3,%xmm0,%xmm0
 6bd:  vmulss (%rsi,%rax,4),%xmm4,%xmm3
 6c2:  lea    -0xc(%rdx),%eax
 6c5:  cltq
 6c7:  vaddss %xmm1,%xmm0,%xmm0
 6cb:  vmovss (%rdi,%rax,4),%xmm1
 6d0:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 6d5:  lea    -0xb(%rdx),%eax
 6d8:  vaddss %xmm2,%xmm0,%xmm0
 6dc:  cltq
 6de:  vmovss (%rdi,%rax,4),%xmm2
 6e3:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 6e8:  vaddss %xmm3,%xmm0,%xmm0
 6ec:  lea    -0xa(%rdx),%eax
 6ef:  cltq
 6f1:  vmovss (%rdi,%rax,4),%xmm3
 6f6:  vmulss (%rsi,%rax,4),%xmm3,%xmm3
 6fb:  vaddss %xmm1,%xmm0,%xmm0
 6ff:  lea    -0x9(%rdx),%eax
 702:  cltq
 704:  vmovss (%rdi,%rax,4),%xmm1
 709:  vaddss %xmm2,%xmm0,%xmm0
 70d:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 712:  lea    -0x8(%rdx),%eax
 715:  cltq
 717:  vmovss (%rdi,%rax,4),%xmm2
 71c:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 721:  lea    -0x7(%rdx),%eax
 724:  cltq
 726:  vmovss (%rdi,%rax,4),%xmm4
 72b:  vaddss %xmm3,%xmm0,%xmm0
 72f:  vmulss (%rsi,%rax,4),%xmm4,%xmm3
 734:  lea    -0x6(%rdx),%eax
 737:  cltq
 739:  vaddss %xmm1,%xmm0,%xmm0
 73d:  vmovss (%rdi,%rax,4),%xmm1
 742:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 747:  lea    -0x5(%rdx),%eax
 74a:  vaddss %xmm2,%xmm0,%xmm0
 74e:  cltq
 750:  vmovss (%rdi,%rax,4),%xmm2
 755:  vmulss (%rsi,%rax,4),%xmm2,%xmm2
 75a:  vaddss %xmm3,%xmm0,%xmm0
 75e:  lea    -0x4(%rdx),%eax
 761:  cltq
 763:  vmovss (%rdi,%rax,4),%xmm3
 768:  vmulss (%rsi,%rax,4),%xmm3,%xmm3
 76d:  vaddss %xmm1,%xmm0,%xmm0
 771:  lea    -0x3(%rdx),%eax
 774:  cltq
 776:  vmovss (%rdi,%rax,4),%xmm1
 77b:  vaddss %xmm2,%xmm0,%xmm0
 77f:  vaddss %xmm3,%xmm0,%xmm0
 783:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 788:  lea    -0x2(%rdx),%eax
 78b:  cltq
 78d:  vaddss %xmm1,%xmm0,%xmm0
 791:  vmovss (%rdi,%rax,4),%xmm1
 796:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 79b:  lea    -0x1(%rdx),%eax
 79e:  vaddss %xmm1,%xmm0,%xmm0
 7a2:  cltq
 7a4:  vmovss (%rdi,%rax,4),%xmm1
 7a9:  vmulss (%rsi,%rax,4),%xmm1,%xmm1
 7ae:  vaddss %xmm1,%xmm0,%xmm0
 7b2:  movslq %edx,%rdx
 7b5:  vmovss (%rdi,%rdx,4),%xmm1
 7ba:  vmulss (%rsi,%rdx,4),%xmm1,%xmm1
 7bf:  vaddss %xmm1,%xmm0,%xmm0
 7c3:  mov    0x30(%r9),%rax
 7c7:  vmovss %xmm0,(%rax,%r10,4)
 7cd:  inc    %r10
 7d0:  add    $0x65,%edx
 7d3:  cmp    %r10,%r8
 7d6:  jne    0x40
 7dc:  ret
